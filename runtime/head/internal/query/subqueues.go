package query

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// SubQueues is all the jobs that qstat lists, in showq's sub-queues.
type SubQueues struct {
	// Active and Blocked are by id, Eligible in the scheduler's order, and Finished the newest first.
	Active, Eligible, Blocked, Finished []Counted
}

// Counted is a record with the number of jobs that it stands for, and what keeps them waiting.
type Counted struct {
	*packed.Job
	Count int
	Rule  job.Rule
}

// ListAll visits every job, so its result is meant to be shared.
func ListAll(v *state.View, now time.Time) SubQueues {
	r := newReporter(v, now, false)
	entries := r.snapshot.Cluster.WaitingByID()
	line := make([]*sched.Job, 0, len(entries)) // the scheduler's entry for each of q.Eligible
	q := SubQueues{Eligible: make([]Counted, 0, len(entries))}
	scratch := new(job.Job)
	for p := range v.Records(BeforeAllJobs) {
		switch kind := p.Kind(); {
		case kind.Phase == job.Active:
			q.Active = append(q.Active, Counted{Job: p, Count: 1})
		case kind.Phase == job.Waiting && kind.Size() > 0:
			j := p.UnpackInto(scratch)
			entry := entries[j.ID]
			if entry == nil && v.WhyNotInLine(j, now).Rule == "" {
				entry = v.Entry(j)
			}
			why := whyWaiting(v, j, entry, now)
			counted := Counted{p, j.Size(), why.Rule}
			if why.Blocks() {
				q.Blocked = append(q.Blocked, counted)
			} else {
				q.Eligible = append(q.Eligible, counted)
				line = append(line, entry)
			}
		}
	}
	q.Eligible = inOrder(q.Eligible, r.ranking.Order(line, len(line)))
	q.Finished = Finished(v)
	return q
}

// Finished is the finished jobs that qstat lists, the newest first.
func Finished(v *state.View) (jobs []Counted) {
	for id := range v.Counts.Finished() {
		jobs = append(jobs, Counted{Job: v.Packed(id), Count: 1})
	}
	return jobs
}
