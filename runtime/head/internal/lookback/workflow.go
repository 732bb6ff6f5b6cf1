package lookback

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/ancestry"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/workflow"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// These bound the work for one workflow.
const (
	maxSteps = 12_000
	maxLinks = 100_000
	// maxElementLinks is for the elements of one array, which mostly lead to the same few jobs.
	maxElementLinks = 1000
	stepsEffort     = 300_000
)

// Workflow is the jobs that the caller may see and that dependencies join to j, met ones too. An array stands for its elements.
func (a Asker) Workflow(j *job.Job) (workflow.Graph, error) {
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return workflow.Graph{}, err
	}
	defer release()
	submitted, complete, err := ancestry.Around(r, j, maxLinks)
	if err != nil {
		return workflow.Graph{}, err
	}
	w := &walk{Asker: a, submitted: map[int64][]ancestry.Link{}, places: map[int64]int{}, holders: map[job.DependList]job.ID{}}
	w.Partial = !complete
	for _, l := range submitted {
		w.submitted[l.Parent] = append(w.submitted[l.Parent], l)
		w.submitted[l.Child] = append(w.submitted[l.Child], l)
	}
	w.reach(j.ID.Number())
	for place := 0; place < len(w.Steps); place++ {
		w.visit(place)
	}
	if len(w.Links) == 0 {
		return workflow.Graph{}, nil
	}
	if err := w.describeGone(r); err != nil {
		return workflow.Graph{}, err
	}
	return w.shownOnly(), nil
}

// walk follows dependencies both ways, the nearest jobs first.
type walk struct {
	Asker
	workflow.Graph
	submitted map[int64][]ancestry.Link // by either end
	places    map[int64]int             // in Steps, by job number
	holders   map[job.DependList]job.ID
	// shown marks the Steps that have been found and that the caller may see.
	shown []bool
	// gone are those that qstat no longer lists.
	gone []job.ID
}

// reach is the place of a job's step. It is not ok if there is no room for another.
func (w *walk) reach(number int64) (place int, ok bool) {
	place, ok = w.places[number]
	if ok || len(w.Steps) == maxSteps {
		return place, ok
	}
	place = len(w.Steps)
	w.places[number] = place
	w.Steps = append(w.Steps, workflow.Step{ID: job.NewID(number)})
	w.shown = append(w.shown, false)
	return place, true
}

// follow takes a link of the step in hand, and reports whether there is room for more.
func (w *walk) follow(place int, l ancestry.Link) bool {
	own := w.Steps[place].ID.Number()
	other, ok := w.reach(l.Parent + l.Child - own)
	if !ok || len(w.Links) == maxLinks {
		w.Partial = true
		return len(w.Links) < maxLinks
	}
	switch {
	case other == place: // within an array
	case other < place && !w.Steps[other].ID.IsArray(): // taken from the other end, as those of an array's elements are not
	case l.Parent == own:
		w.Links = append(w.Links, workflow.Link{Parent: place, Child: other, Type: l.Type})
	default:
		w.Links = append(w.Links, workflow.Link{Parent: other, Child: place, Type: l.Type})
	}
	return true
}

func (w *walk) visit(place int) {
	id := w.Steps[place].ID
	listed := w.listed(id.Number())
	switch {
	case listed == nil:
		w.gone = append(w.gone, id)
	case !query.Sees(w.View, w.Caller, listed.Kind()):
		return
	default:
		w.Steps[place] = workflow.Step{ID: listed.ID, Name: listed.Name(), State: stateOf(listed)}
		w.shown[place] = true
	}
	for _, l := range w.submitted[id.Number()] {
		w.follow(place, l)
	}
	if listed != nil && len(w.Links) < maxLinks {
		w.followUnmet(place, listed)
	}
}

// followUnmet also finds what was not named at submission, or by another user.
func (w *walk) followUnmet(place int, p *packed.Job) {
	own := p.ID.Number()
	for e := range w.View.Graph.MembersOf(p.DependLists()...) {
		if !w.follow(place, ancestry.Link{Parent: e.On.Number(), Child: own, Type: e.Type}) {
			return
		}
	}
	onElements := 0
	for e := range w.View.Graph.EdgesOfNumber(own) {
		if _, isElement := e.On.Index(); isElement {
			onElements++
		}
		child, known := w.holders[e.List]
		if !known {
			child, known = w.View.Graph.FirstHolder(e.List)
		}
		if !known {
			continue
		}
		w.holders[e.List] = child
		if onElements > maxElementLinks || !w.follow(place, ancestry.Link{Parent: own, Child: child.Number(), Type: e.Type}) {
			return
		}
	}
}

// listed is the job or the array of a number, if qstat lists it.
func (w *walk) listed(number int64) *packed.Job {
	var first *packed.Job
	for first = range w.View.Records(job.NewID(number)) {
		break
	}
	if first == nil || first.ID != job.NewID(number) && first.ID != job.NewID(number).Array() {
		return nil
	}
	return first
}

func stateOf(p *packed.Job) workflow.State {
	switch j := p.Kind(); {
	case j.Phase == job.Complete:
		return endState(history.OutcomeOf(j))
	case j.Phase == job.Active, j.Array != nil && j.Array.Running > 0:
		return workflow.Running
	case j.AllHolds() != 0 || len(p.DependLists()) > 0:
		return workflow.Blocked
	}
	return workflow.Queued
}

func endState(outcome api.JobOutcome) workflow.State {
	switch outcome {
	case api.Succeeded:
		return workflow.Succeeded
	case api.Deleted:
		return workflow.Deleted
	}
	return workflow.Failed
}

// describeGone looks the steps that have left qstat up in the history.
func (w *walk) describeGone(r store.Reader) error {
	if len(w.gone) == 0 {
		return nil
	}
	// Only this function takes the rows, which spares sorting them.
	sees := w.sees()
	take := func(row *history.Row) bool {
		place := w.places[row.ID.Number()]
		if sees(row) {
			w.Steps[place] = workflow.Step{ID: row.ID, Name: row.Name, State: endState(row.Outcome)}
			w.shown[place] = true
		}
		return false
	}
	search := history.Search{PastQuery: api.PastQuery{From: w.oldest(), Arrays: true}, Jobs: w.gone, Also: take}
	_, next, err := search.Skim(r, 1, stepsEffort)
	w.Partial = w.Partial || next != nil
	return err
}

// shownOnly drops the links of the steps that are not shown, which then belong to no picture.
func (w *walk) shownOnly() workflow.Graph {
	g := w.Graph
	g.Links = g.Links[:0]
	for _, l := range w.Links {
		if w.shown[l.Parent] && w.shown[l.Child] {
			g.Links = append(g.Links, l)
		}
	}
	return g
}
