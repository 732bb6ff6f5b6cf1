package acct

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// unfinished is the states of the jobs that the history lacks.
	unfinished = "QHWRSE"
	// fewJobs is how many are asked for one by one, without first looking which of them are in the queue.
	fewJobs = 32
	// mostListed is the server's bound on each list in a query of the history.
	mostListed = 1000
)

// search finds jobs in the queue and in the history, and keeps only their text, since there may be millions.
type search struct {
	client *api.Client
	filter *filter
	// everyRun includes the runs before the last that the filter selects.
	everyRun bool
	// eachElement gives a row to each element that never ran.
	eachElement bool
	describe    func(r *row, now time.Time) string

	now time.Time
	// incomplete is set if the server is still taking in the jobs of an earlier release.
	incomplete bool
	// texts has the jobs and elements that have a record, also those that the filter drops.
	texts  map[job.ID]string
	arrays map[job.ID]record
}

type record struct {
	job *job.Job
	waiting
}

// run gives the texts by job number, those of an array's elements before the array's own.
func (s *search) run(ctx context.Context) ([]string, error) {
	s.now = time.Now()
	s.texts = map[job.ID]string{}
	s.arrays = map[job.ID]record{}
	// The commit that ends a job enters it in the history. So one that the queue no longer
	// has is there, provided that the queue is read first.
	if err := s.readQueue(ctx); err != nil {
		return nil, err
	}
	if err := s.readHistory(ctx); err != nil {
		return nil, err
	}
	s.addArrays()
	maps.DeleteFunc(s.texts, func(_ job.ID, text string) bool { return text == "" })
	ids := slices.SortedFunc(maps.Keys(s.texts), func(a, b job.ID) int {
		if a.Number() == b.Number() && (a.IsArray() || b.IsArray()) {
			return b.Compare(a)
		}
		return a.Compare(b)
	})
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = s.texts[id]
	}
	return texts, nil
}

func (s *search) readQueue(ctx context.Context) error {
	ids, err := s.idsInQueue(ctx)
	if err != nil {
		return err
	}
	// Briefs lack the events, which tell of earlier runs and of who deleted elements.
	var eventful []record
	visit := func(l api.Listed[api.JobBrief]) {
		s.now = l.Now
		r := recordOf(l.Job)
		j := r.job
		requeued := j.Attempt != nil && (j.Phase == job.Waiting || j.Attempt.Number > 1)
		if requeued && s.filter.named(j.ID) || j.Array != nil && !j.Array.Cancelled.IsZero() {
			eventful = append(eventful, r)
		} else {
			s.add(r)
		}
	}
	for _, id := range ids {
		err := s.client.EachBrief(ctx, api.JobQuery{ID: id, Owners: s.owners(), States: unfinished, Detail: true}, visit)
		if err != nil && (id == "" || !notShown(err)) {
			return err
		}
	}
	for _, r := range eventful {
		whole, err := s.client.Jobs(ctx, api.JobQuery{ID: r.job.ID.String(), Events: true, History: true})
		if err != nil && !notShown(err) {
			return err
		}
		for _, j := range whole.Jobs {
			r.job.Events = j.Events
		}
		s.add(r)
	}
	return nil
}

// notShown reports whether a job is unknown, or hidden from the caller. Slurm is silent about both.
func notShown(err error) bool {
	refusal, isRefusal := errors.AsType[*api.Error](err)
	return isRefusal && (refusal.Code == api.UnknownJob || refusal.Code == api.Unauthorized)
}

// idsInQueue is the numbers to ask the queue for, or one "" for all.
func (s *search) idsInQueue(ctx context.Context) (ids []string, err error) {
	if s.filter.jobs == nil {
		return []string{""}, nil
	}
	numbers := map[int64]bool{}
	for id := range s.filter.jobs {
		numbers[id.Number()] = true
	}
	if len(numbers) <= fewJobs {
		for number := range numbers {
			ids = append(ids, job.NewID(number).String())
		}
		return ids, nil
	}
	err = s.client.EachJobRow(ctx, api.JobQuery{Owners: s.owners(), States: unfinished}, func(l api.Listed[api.JobRow]) {
		if number := l.Job.ID.Number(); numbers[number] {
			ids = append(ids, job.NewID(number).String())
		}
	})
	return ids, err
}

func (s *search) owners() []string { return unlessTooLong(s.filter.users) }

// unlessTooLong leaves a list that the server would refuse to the filter, which sees every job anyway.
func unlessTooLong(list []string) []string {
	if len(list) > mostListed {
		return nil
	}
	return list
}

func recordOf(b *api.JobBrief) record {
	j := &b.Detail.Job
	j.Array = b.Array
	inQueue := jobs.Row{Brief: b, State: show.Pending, Holds: b.Holds}
	return record{j, waiting{reason: inQueue.Reason(), priority: new(inQueue.Priority())}}
}

func (s *search) readHistory(ctx context.Context) error {
	f := s.filter
	q := api.PastQuery{
		Owners: s.owners(), Accounts: unlessTooLong(f.accounts), Queues: unlessTooLong(f.queues),
		From: f.start, Elements: true, Arrays: true, Records: true,
	}
	if !f.open {
		q.SubmittedBefore = f.end.Add(time.Second)
	}
	if len(f.names) == 1 && len(f.names[0]) <= job.MaxName {
		q.Name = f.names[0]
	}
	if f.jobs == nil {
		return s.readPages(ctx, q)
	}
	for ids := range slices.Chunk(slices.SortedFunc(maps.Keys(f.jobs), job.ID.Compare), mostListed) {
		q.IDs = nil
		for _, id := range ids {
			q.IDs = append(q.IDs, id.String())
		}
		if err := s.readPages(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) readPages(ctx context.Context, q api.PastQuery) error {
	// A job has two rows if a restored server heard of its end again. The later comes first.
	seen := map[job.ID]bool{}
	for {
		page, err := s.client.PastJobs(ctx, q)
		if err != nil {
			return err
		}
		s.incomplete = s.incomplete || page.Incomplete
		for i, p := range page.Jobs {
			if !seen[p.ID] {
				s.add(record{job: wholeJob(&page.Jobs[i])})
			}
			seen[p.ID] = true
		}
		if page.Next == nil {
			return nil
		}
		q.After = page.Next
	}
}

// wholeJob makes do with the history's row if the record is lost.
func wholeJob(p *api.PastJob) *job.Job {
	if p.Record != nil {
		return &p.Record.Job
	}
	j := &job.Job{ID: p.ID, Owner: p.Owner, Phase: job.Complete, Exit: p.Exit, Created: p.Submitted, Eligible: p.Submitted, Ended: p.Ended}
	j.Options = job.Options{Name: p.Name, Queue: p.Queue, Group: p.Group, Account: p.Account}
	j.Resources.Procs = p.Procs
	j.Resources.Walltime = p.Walltime
	j.QOS = p.QOS
	return j
}

// add replaces what was read of the job before.
func (s *search) add(r record) {
	switch j := r.job; {
	case j.ID.IsArray():
		s.arrays[j.ID] = r
	case s.filter.named(j.ID):
		latest := latestRow(j, r.waiting, s.now)
		s.texts[j.ID] = s.text(append(earlierRows(&latest), latest))
	}
}

func (s *search) text(runs []row) (text string) {
	for i := range runs {
		if !s.filter.selects(&runs[i]) {
			continue
		}
		if !s.everyRun {
			text = ""
		}
		text += s.describe(&runs[i], s.now)
	}
	return text
}

// addArrays adds the elements that have no record: those that wait, and those that were deleted while they did.
func (s *search) addArrays() {
	recorded := indicesByArray(s.texts)
	named := indicesByArray(s.filter.jobs)
	for id, array := range s.arrays {
		j := array.job
		if j.Array == nil { // its record is lost
			continue
		}
		// An element may have started between the reading of its array and its own.
		pending := j.Array.Pending.Minus(idset.Of(recorded[id]...))
		cancelled := j.Array.Cancelled.Minus(idset.Of(recorded[id]...))
		whole := s.filter.named(id)
		if !whole {
			pending = pending.Intersect(idset.Of(named[id]...))
			cancelled = cancelled.Intersect(idset.Of(named[id]...))
		}
		if !whole || s.eachElement {
			for index := range pending.Union(cancelled).All() {
				e := j.Element(index)
				if e.Phase != job.Complete {
					e.Events = j.Events
				}
				s.add(record{e, array.waiting})
			}
			continue
		}
		waits := newRow(j)
		waits.indices = pending
		waits.wait(array.waiting, s.now)
		for _, r := range append(deletedRows(j, cancelled), waits) {
			if !r.indices.IsZero() {
				s.texts[id] += s.text([]row{r})
			}
		}
	}
}

// deletedRows has a row for each deletion of an array's waiting elements.
func deletedRows(array *job.Job, cancelled idset.Set) (rows []row) {
	for _, d := range array.Array.Deletions {
		r := newRow(array)
		r.indices = d.Indices.Intersect(cancelled)
		r.state, r.ended, r.cancelledBy = show.Cancelled, d.Why.Time, userOf(&d.Why)
		rows = append(rows, r)
		cancelled = cancelled.Minus(d.Indices)
	}
	rest := newRow(array) // deleted under a release that kept no Deletions
	rest.indices = cancelled
	rest.cancel()
	return append(rows, rest)
}

func indicesByArray[T any](byID map[job.ID]T) map[job.ID][]int {
	indices := map[job.ID][]int{}
	for id := range byID {
		if index, isElement := id.Index(); isElement {
			indices[id.Array()] = append(indices[id.Array()], index)
		}
	}
	return indices
}
