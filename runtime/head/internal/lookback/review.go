package lookback

import (
	"errors"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Review looks back on a job, whose id is as typed. If there is a suggestion, it
// asks mayForecast before it plays the scheduler forward, which can take half a second.
func (a Asker) Review(id string, mayForecast func() bool) (api.Review, error) {
	s, err := a.study(id)
	if err != nil {
		return api.Review{}, err
	}
	review := api.Review{Server: a.View.Name(), PastJob: a.forReaders(&s.row, s.job), ByOutcome: s.elements.byOutcome, LikeJobs: s.demand.succeeded}
	smaller, changes := a.suggest(s.job, s.demand)
	forecast := false
	if smaller != nil {
		review.Suggestion = &api.Suggestion{Resources: changes}
		forecast = mayForecast()
	}
	if forecast {
		review.Suggestion.Wait = a.wait(smaller)
		review.Suggestion.WaitAsAsked = a.wait(a.admitted(s.job, s.job.Resources))
	}
	review.Lines = lines(&review, s, forecast)
	return review, nil
}

// study is what the store says of a job.
type study struct {
	job *job.Job
	// row has, for an array, the sum of its elements' processor time, and their most of walltime and memory.
	row      history.Row
	elements elements
	demand   demand
}

func (a Asker) study(id string) (s study, err error) {
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return s, err
	}
	defer release()
	s.job, err = a.find(r, id)
	if err != nil {
		return s, err
	}
	if s.job.Phase != job.Complete && s.job.Array == nil {
		return s, refusal.Errorf(refusal.BadState, "job %s has not finished: checkjob tells of it", s.job.ID)
	}
	s.row = history.RowOf(s.job)
	if s.job.Array == nil {
		s.demand.add(&s.row)
	} else {
		s.elements, err = readElements(r, s.job, s.demand.add)
		if err != nil {
			return s, err
		}
		s.elements.describe(&s.row)
	}
	return s, a.addLikeJobs(r, &s.row, &s.demand)
}

// find reads a job that the caller may see. An array may be named without its brackets.
func (a Asker) find(r store.Reader, text string) (*job.Job, error) {
	id, err := a.View.ParseID(text)
	if err != nil {
		return nil, err
	}
	candidates := []job.ID{id}
	if id == job.NewID(id.Number()) {
		candidates = append(candidates, id.Array())
	}
	for _, id := range candidates {
		j := a.View.Job(id)
		if j == nil {
			j, err = history.Find(r, id, a.oldest())
		}
		switch {
		case j != nil && query.Sees(a.View, a.Caller, j):
			return j, nil
		case j != nil:
			return nil, refusal.Errorf(refusal.Unauthorized, "this site shows users only their own jobs")
		case !errors.Is(err, store.ErrNotFound):
			return nil, err
		}
	}
	return nil, refusal.Errorf(refusal.UnknownJob, "there is no job %s, in qstat or in the history", id.On(a.View.Name()))
}

// elements sums up the finished elements of an array.
type elements struct {
	byOutcome map[api.JobOutcome]idset.Set
	// forgotten is how many have left the history.
	forgotten int
	used      job.Usage
	charge    float64
	// held is their processors times their walltime, in seconds.
	held float64
	most api.Percent
}

func readElements(r store.Reader, array *job.Job, also func(*history.Row)) (e elements, err error) {
	indices := map[api.JobOutcome][]int{}
	found := 0
	search := history.Search{PastQuery: api.PastQuery{Elements: true}, Jobs: []job.ID{array.ID}}
	err = search.Each(r, func(row history.Row) {
		index, _ := row.ID.Index()
		indices[row.Outcome] = append(indices[row.Outcome], index)
		found++
		e.add(&row)
		also(&row)
	})
	e.forgotten = max(0, array.Array.Succeeded+array.Array.Failed-found)
	e.byOutcome = map[api.JobOutcome]idset.Set{}
	for outcome, list := range indices {
		e.byOutcome[outcome] = idset.Of(list...)
	}
	if cancelled := array.Array.Cancelled; !cancelled.IsZero() {
		e.byOutcome[api.Deleted] = e.byOutcome[api.Deleted].Union(cancelled)
	}
	return e, err
}

func (e *elements) add(r *history.Row) {
	e.held += r.Used.Wall.Seconds() * float64(r.Procs)
	e.charge += r.Charge
	e.used.CPU += r.Used.CPU
	e.used.GPU = job.GPUUsage{
		Busy: e.used.GPU.Busy + r.Used.GPU.Busy, Measured: e.used.GPU.Measured + r.Used.GPU.Measured, Mem: max(e.used.GPU.Mem, r.Used.GPU.Mem),
	}
	e.used.Wall = max(e.used.Wall, r.Used.Wall)
	e.used.Mem = max(e.used.Mem, r.Used.Mem)
	e.used.VMem = max(e.used.VMem, r.Used.VMem)
	e.most.Mem = larger(e.most.Mem, r.Percent.Mem)
	e.most.Walltime = larger(e.most.Walltime, r.Percent.Walltime)
}

func larger(a, b *int) *int {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// describe fills in the array's row. The percentages are the mean for processors and GPUs, and the most for the limits.
func (e *elements) describe(array *history.Row) {
	array.Used = e.used
	array.Charge = e.charge
	array.Percent = e.most
	array.Percent.Procs = history.Percent(e.used.CPU.Seconds(), e.held)
	array.Percent.GPUs = history.Percent(e.used.GPU.Busy.Seconds(), e.used.GPU.Measured.Seconds())
}
