package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/lookback"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/chart"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxForSuggestion is the most finished elements that are read for a suggestion.
const maxForSuggestion = 20_000

type jobPage struct {
	*job.Job
	FullID, Status, Class string
	// Verdict is what became of it, or what is amiss, as a sentence. Cause adds to that.
	Verdict, Cause string
	// Progress is set for an array.
	Progress *progress
	Related  []links
	// Outlook is set while it waits.
	Outlook *outlook
	Facts   []fact
	Stages  []stage
	Gauges  []gauge
	Story   []job.Event
	Series  template.HTML
	Picture *picture
	// Suggested is what it should have asked for, in words.
	Suggested string
	// Streams is set for a viewer who may read its output.
	Streams []choice

	repeatable bool
}

type fact struct{ Name, Value string }

// stage is a part of a job's life, as a part of one bar.
type stage struct {
	Class, Name string
	Length      time.Duration
	At, Width   format.Percent
}

// gauge is usage against request. Asked is "" if there was none.
type gauge struct {
	Name, Used, Asked string
	Share             format.Percent
}

func (s *Site) job(v visit) (*jobPage, error) {
	if v.viewer.TotalsOnly {
		return nil, needsLogin
	}
	j, err := s.findJob(v)
	if err != nil {
		return nil, err
	}
	p := &jobPage{Job: j, FullID: j.ID.On(v.view.Name()), Facts: factsOf(j), Stages: stagesOf(j, v.now), Gauges: gaugesOf(j, v.now)}
	p.Story = slices.DeleteFunc(wording.Events(j.Events), func(e job.Event) bool { return e.Private() })
	p.Related = relatedTo(v, j)
	p.Series, err = seriesOf(j, v.now)
	if err != nil {
		return nil, err
	}
	p.Picture, err = s.pictureOf(v, j)
	if err != nil {
		return nil, err
	}
	p.Suggested, err = s.suggested(v, j)
	if err != nil {
		return nil, err
	}
	p.repeatable, err = s.repeatable(v, j)
	if err != nil {
		return nil, err
	}
	if v.viewer.controls(j) && hasOutput(j) {
		p.Streams = streamChoices(j, v.root()+jobPath(j.ID)+"/output", false)
	}
	switch {
	case j.Phase == job.Complete:
		p.describeEnd()
	case j.Phase == job.Active:
		p.describeRun(v)
	case j.Size() == 0: // an array whose elements all have records
		p.Status, p.Class = "waiting", "eligible"
	default:
		outlook, err := s.outlook(v, j)
		if err != nil {
			return nil, err
		}
		if p.Outlook, p.Class = &outlook, "eligible"; outlook.Reason.Blocks() {
			p.Class = "blocked"
		}
		p.Status = p.Class
	}
	if j.Array == nil {
		return p, nil
	}
	if j.Array.Running > 0 {
		p.Status, p.Class = "running", "active"
	}
	p.Progress, err = s.progressOf(v, j)
	return p, err
}

func (s *Site) suggested(v visit, j *job.Job) (string, error) {
	switch a := j.Array; {
	case a == nil && j.Phase != job.Complete, a != nil && a.Succeeded+a.Failed == 0:
		return "", nil
	case a != nil && a.Succeeded+a.Failed > maxForSuggestion:
		return fmt.Sprintf("torsion jobs '%s' works it out for so large an array", j.ID), nil
	}
	return s.asker(v).Suggested(j)
}

func (p *jobPage) describeEnd() {
	past := history.RowOf(p.Job)
	p.Status, p.Class = ending(&past.PastJob), "finished"
	if p.Array == nil {
		p.Verdict, p.Cause = lookback.Ending(p.Job)
		return
	}
	for _, e := range p.Remarks {
		if !p.Succeeded() && (e.Kind == job.EventDeleted || e.Kind == job.EventDependencyFailed) {
			p.Verdict = "the array was deleted"
			p.Cause = wording.Event(&e)
		}
	}
}

func (p *jobPage) describeRun(v visit) {
	p.Class = "active"
	p.Status = cmp.Or(map[job.State]string{job.StateSuspended: "suspended", job.StateExiting: "exiting"}[p.State(v.now)], "running")
	for _, part := range p.Attempt.Parts {
		if h := v.view.Host(part.Node); h != nil && h.Connected && h.Unhealthy != "" {
			p.Verdict = fmt.Sprintf("its node %s is down because a health check fails, which does not end the job", h.Name)
			p.Cause = h.Unhealthy
		}
	}
	if stop := p.Attempt.Stop; stop != nil && stop.Why != nil {
		p.Verdict = "it is being stopped"
		p.Cause = wording.Event(stop.Why)
	}
	silent := silentNodes(v.view, p.Job)
	if silent == nil {
		return
	}
	p.Status, p.Class = "node down", "blocked"
	p.Verdict = fmt.Sprintf("the server has no contact with %s, and cannot tell whether the job still runs there", format.Hosts(silent))
	if p.Attempt.Result != nil {
		p.Verdict = fmt.Sprintf("its script has ended, but the server has no contact with %s", format.Hosts(silent))
	}
}

// relatedTo is the job's array, its nodes, and the jobs at the other ends of its unmet dependencies.
func relatedTo(v visit, j *job.Job) []links {
	array, nodes, parents, children := links{Name: "Array"}, links{Name: "Nodes"}, links{Name: "Depends on"}, links{Name: "Awaited by"}
	if _, isElement := j.ID.Index(); isElement {
		array.add(j.ID.Array().String(), jobPath(j.ID.Array()))
	}
	if j.Attempt != nil && j.Phase != job.Waiting {
		for _, p := range j.Attempt.Parts {
			nodes.add(p.Node, nodePath(p.Node))
		}
	}
	seesAll := v.viewer.seesAll()
	shown := func(id job.ID) bool {
		if seesAll {
			return true
		}
		other := v.view.Job(id)
		return other == nil || v.viewer.sees(other) // the viewer's own job names one that has gone
	}
	described := query.Job(v.view, j, v.now)
	if j.Unmeetable != nil {
		described.Depends = append(described.Depends, *j.Unmeetable)
	}
	for _, d := range described.Depends {
		if d.Type != job.DependOn && shown(d.On) {
			parents.add(fmt.Sprintf("%s:%s", d.Type, d.On), jobPath(d.On))
		}
	}
	for _, d := range described.Dependents {
		if shown(d.On) {
			children.add(d.On.String(), jobPath(d.On))
		}
	}
	return slices.DeleteFunc([]links{array, nodes, parents, children}, func(l links) bool { return l.Links == nil })
}

func (s *Site) findJob(v visit) (*job.Job, error) {
	id := v.PathValue("id")
	j, err := s.asker(v).Find(id)
	if refusal.Is(err, refusal.UnknownJob) || refusal.Is(err, refusal.InvalidRequest) {
		return nil, problem{http.StatusNotFound, fmt.Sprintf("There is no job %.80s, in qstat or in the history.", id)}
	}
	if refusal.Is(err, refusal.Unauthorized) {
		return nil, problem{http.StatusForbidden, "This site shows users only their own jobs."}
	}
	return j, err
}

func factsOf(j *job.Job) []fact {
	var asked []string
	for name, text := range j.Resources.All() {
		asked = append(asked, name+"="+text)
	}
	facts := []fact{{"User", j.Owner}, {"Group", j.Group}, {"Account", j.Account}, {"Queue", j.Queue}, {"QOS", j.QOS}, {"Request", strings.Join(asked, ", ")}}
	if a := j.Array; a != nil {
		facts = append(facts, fact{"Indices", cut(a.Indices.String())})
	}
	if a := j.Attempt; a != nil && j.Phase != job.Waiting {
		facts = append(facts, fact{"Processors", format.Number(a.Procs())})
	}
	if a := j.Attempt; a != nil && a.Number > 1 {
		facts = append(facts, fact{"Starts", format.Number(a.Number)})
	}
	return withValues(facts)
}

func withValues(facts []fact) []fact {
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

// stagesOf divides the time since submission. An array has no one start, so it has none.
func stagesOf(j *job.Job, now time.Time) (stages []stage) {
	if j.Array != nil {
		return nil
	}
	life := chart.Axis{From: j.Created, To: cmp.Or(j.Ended, now)}
	started := life.To
	if j.Attempt != nil && j.Phase != job.Waiting {
		started = j.Attempt.Started
	}
	queued := "queued"
	if j.Attempt != nil && (j.Attempt.Number > 1 || j.Phase == job.Waiting) { // only the latest run's start is kept
		queued = "queued or in earlier runs"
	}
	edges := []time.Time{life.From, cmp.Or(j.Eligible, started), started, life.To}
	for i, s := range []stage{{Class: "blocked", Name: "held"}, {Class: "eligible", Name: queued}, {Class: "active", Name: "ran"}} {
		if s.Length = edges[i+1].Sub(edges[i]); s.Length > 0 {
			s.At, s.Width = life.At(edges[i]), life.At(edges[i+1])-life.At(edges[i])
			stages = append(stages, s)
		}
	}
	return stages
}

func gaugesOf(j *job.Job, now time.Time) []gauge {
	a := j.Attempt
	if a == nil || j.Phase == job.Waiting {
		return nil
	}
	used, elapsed := a.Usage(), a.Elapsed(now)
	var mem int64
	for _, p := range a.Parts {
		mem += p.Mem
	}
	gauges := []gauge{measured("Walltime", elapsed, j.Resources.Walltime.Std(), format.Span), measured("Memory, peak", used.Mem, mem, format.Size)}
	if limit := j.Resources.VMem.Bytes(); limit > 0 {
		gauges = append(gauges, measured("Virtual memory, peak", used.VMem, limit, format.Size))
	}
	if limit := j.Resources.CPUTime.Std(); limit > 0 {
		return append(gauges, measured("CPU time", used.CPU, limit, format.Span))
	}
	// Against the walltime that the node measured with it, since both are as old as its last report.
	return append(gauges, measured("CPU time, of all that its processors had", used.CPU, time.Duration(a.Procs())*used.Wall, format.Span))
}

func measured[N ~int64](name string, used, asked N, show func(N) string) gauge {
	g := gauge{Name: name, Used: show(used), Share: format.PercentOf(used, asked)}
	if asked > 0 {
		g.Asked = show(asked)
	}
	return g
}
