package faults

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/maui"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// checkCountsSometimes need not look at every commit, since a wrong count stays wrong until a restart.
func (w *world) checkCountsSometimes(v *state.View) {
	const every = 50
	w.commits++
	if w.commits%every != 0 || w.flaw != flawless {
		return
	}
	if err := checkCounts(v, w.now); err != nil {
		w.fail("%v", err)
	}
}

// checkCounts compares all that comes from kept counts with a walk over the jobs.
func checkCounts(v *state.View, now time.Time) error {
	if v.LastPass == nil {
		return nil
	}
	_, byQueue := v.Counts.ByState(now)
	if walked := walkStates(v, now); !maps.Equal(byQueue, walked) {
		return fmt.Errorf("the kept states are %+v, and a walk finds %+v", byQueue, walked)
	}
	walked := walkSubQueues(v, now)
	summary := query.Summarize(v, now)
	kept := subQueues{waiting: summary.Waiting, tallies: map[string]tally{}}
	kept.keep("all", summary.All)
	for name, t := range summary.Queues {
		kept.keep("queue "+name, t)
	}
	for name, t := range summary.Properties {
		kept.keep("property "+name, t)
	}
	if !maps.Equal(kept.waiting, walked.waiting) || !maps.Equal(kept.tallies, walked.tallies) {
		return fmt.Errorf("the summary has %v %+v, and a walk finds %v %+v", kept.waiting, kept.tallies, walked.waiting, walked.tallies)
	}
	if finished := slices.Collect(v.Counts.Finished()); !slices.Equal(finished, walked.finished) {
		return fmt.Errorf("the finished jobs are %v, and a walk finds %v", finished, walked.finished)
	}
	return checkListings(v, now, walked)
}

// checkListings asks for bob's jobs, one sub-queue at a time.
func checkListings(v *state.View, now time.Time, walked subQueues) error {
	admin := user("admin", access.Manager)
	idle := query.Schedule(v, admin, now, api.ScheduleQuery{User: "bob", NoBlocked: true, Totals: true})
	blocked := query.Schedule(v, admin, now, api.ScheduleQuery{User: "bob", NoActive: true, NoIdle: true})
	listed := bobsJobs{idsOf(idle.Active, blocked.Active), idsOf(idle.Idle, blocked.Idle), idsOf(idle.Blocked, blocked.Blocked), *idle.Totals}
	if !reflect.DeepEqual(listed, walked.bob) {
		return fmt.Errorf("showq has %+v, and a walk finds %+v", listed, walked.bob)
	}
	return nil
}

func idsOf(lists ...[]api.ScheduledJob) (ids []job.ID) {
	for _, j := range slices.Concat(lists...) {
		ids = append(ids, j.ID)
	}
	slices.SortFunc(ids, job.ID.Compare)
	return ids
}

// walkStates counts each element of an array by itself.
func walkStates(v *state.View, now time.Time) map[string]api.Counts {
	byQueue := map[string]api.Counts{}
	count := func(j *job.Job) {
		c := byQueue[j.Queue]
		switch j.State(now) {
		case job.StateQueued:
			c.Queued++
		case job.StateHeld:
			c.Held++
		case job.StateWaiting:
			c.Waiting++
		case job.StateExiting:
			c.Exiting++
		case job.StateComplete:
			c.Complete++
		case job.StateRunning, job.StateSuspended:
			c.Running++
			c.AssignedNodes += len(j.Attempt.Parts)
			for _, p := range j.Attempt.Parts {
				c.AssignedMem += p.Mem
			}
		}
		byQueue[j.Queue] = c
	}
	for j := range v.Jobs() {
		if j.Array == nil {
			count(j)
			continue
		}
		for element := range query.Jobs(v, api.JobQuery{Elements: true}, j, query.BeforeAllJobs, now) {
			if v.Packed(element.ID) == nil {
				count(element)
			}
		}
	}
	return byQueue
}

type subQueues struct {
	waiting  map[job.Rule]int
	tallies  map[string]tally
	finished []job.ID
	bob      bobsJobs
}

type tally struct {
	active, eligible, blocked int
	oldest                    int64
}

type bobsJobs struct {
	active, idle, blocked []job.ID
	totals                api.ScheduleTotals
}

func (q subQueues) keep(name string, t *query.Tally) {
	kept := tally{active: t.Active, eligible: t.Eligible, blocked: t.Blocked}
	if !t.Oldest.IsZero() {
		kept.oldest = t.Oldest.UnixNano()
	}
	if kept != (tally{}) {
		q.tallies[name] = kept
	}
}

func walkSubQueues(v *state.View, now time.Time) subQueues {
	q := subQueues{waiting: map[job.Rule]int{}, tallies: map[string]tally{}}
	var finished, unfinished []*job.Job
	for j := range v.Jobs() {
		if j.Phase == job.Complete {
			finished = append(finished, j)
		} else if j.Size() > 0 {
			unfinished = append(unfinished, j)
		}
	}
	slices.SortStableFunc(finished, func(a, b *job.Job) int { return b.Ended.Compare(a.Ended) })
	for _, j := range finished {
		q.finished = append(q.finished, j.ID)
	}
	for i, described := range query.Describe(v, now, unfinished...) {
		j := unfinished[i]
		if described.Reason != nil {
			q.waiting[described.Reason.Rule] += j.Size()
		}
		for _, name := range talliesOf(v, j) {
			q.tallies[name] = q.tallies[name].with(j, described.Reason)
		}
		if j.Owner == "bob" {
			q.bob.add(described, j.Size())
		}
	}
	q.bob.totals.Backlog /= 3600
	return q
}

func talliesOf(v *state.View, j *job.Job) []string {
	var properties []string
	if j.Phase == job.Active {
		for _, part := range j.Attempt.Parts {
			if h := v.Host(part.Node); h != nil && h.Node != nil {
				properties = append(properties, h.Node.Properties...)
			}
		}
	} else {
		shape, _ := j.Resources.Shape()
		for _, chunk := range shape {
			properties = append(properties, chunk.Needs...)
		}
	}
	names := []string{"all", "queue " + j.Queue}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(properties))) {
		names = append(names, "property "+name)
	}
	return names
}

func (t tally) with(j *job.Job, why *job.Reason) tally {
	switch {
	case why == nil:
		t.active++
	case why.Blocks():
		t.blocked += j.Size()
	default:
		t.eligible += j.Size()
		if !j.Eligible.IsZero() && (t.oldest == 0 || j.Eligible.UnixNano() < t.oldest) {
			t.oldest = j.Eligible.UnixNano()
		}
	}
	return t
}

func (b *bobsJobs) add(j api.ScheduledJob, size int) {
	switch {
	case j.Reason == nil:
		b.active = append(b.active, j.ID)
		b.totals.Active++
	case j.Reason.Blocks():
		b.blocked = append(b.blocked, j.ID)
		b.totals.Blocked += size
	default:
		b.idle = append(b.idle, j.ID)
		b.totals.Idle += size
		b.totals.Backlog += float64(size*j.Procs) * float64(maui.Walltime(j.Walltime))
	}
}
