package sched

import (
	"cmp"
	"math"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/predict"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Likely is EstimateElement with jobs that run as long as their users' last ones did.
// The passes still plan by walltimes, as the real ones will. It uses up the snapshot's cluster.
func (s Snapshot) Likely(now Time, e Element) Estimate {
	return s.playUntil(now, s.awaiting(e), newEarlyEnds(now, s))
}

// LikelyRun is how long a job will probably run in all, if it has worked that long so far.
// It is at most the walltime, and so may be Unknown.
func (past PastUsage) LikelyRun(r *Request, worked Time) Time {
	if length, known := past.historyOf(r.Credentials[User]).Length(r.size().asked(), int64(worked)); known {
		return Time(length)
	}
	queue := past[Subject{Queue, r.Credentials[Queue]}]
	if queue == nil || queue.Totals.Timed == 0 || r.Walltime == Unknown || worked >= r.Walltime {
		return r.Walltime
	}
	// Without a precedent, it uses as much of the rest as the queue's jobs use of their walltime.
	used := queue.Totals.Accuracy / float64(queue.Totals.Timed)
	return worked + max(1, Time(used*float64(r.Walltime-worked)))
}

// likelyElementRun is LikelyRun for an element of an array, if it or its siblings have worked that long.
func (past PastUsage) likelyElementRun(r *Request, worked Time) Time {
	length := past.LikelyRun(r, worked)
	if r.Walltime == Unknown || worked < past.LikelyRun(r, 0) {
		return length
	}
	// The past has misled about this array. Its end is taken to lie midway to the walltime, on a logarithmic scale.
	return max(length, Time(math.Sqrt(float64(worked)*float64(r.Walltime))))
}

// workedByArray is the median of how long each array's running elements have worked.
func workedByArray(now Time, c *Cluster) map[job.ID]Time {
	all := map[job.ID][]Time{}
	for run := range c.Runs() {
		if _, isElement := run.ID.Index(); isElement && !run.Stopping {
			all[run.ID.Array()] = append(all[run.ID.Array()], run.worked(now))
		}
	}
	medians := make(map[job.ID]Time, len(all))
	for array, worked := range all {
		slices.Sort(worked)
		medians[array] = worked[len(worked)/2]
	}
	return medians
}

func (past PastUsage) historyOf(user string) predict.History {
	if record := past[Subject{User, user}]; record != nil {
		return record.Recent
	}
	return nil
}

// earlyEnds is when the runs of a play end before their walltime. In a nil one none does.
type earlyEnds struct {
	// past and siblings are as they were before the play.
	past     PastUsage
	siblings map[job.ID]Time // see workedByArray
	ends     heap[earlyEnd]
}

type earlyEnd struct {
	at  Time
	run *Run
}

func (a *earlyEnd) before(b *earlyEnd) bool {
	return cmp.Or(cmp.Compare(a.at, b.at), a.run.ID.Compare(b.run.ID)) < 0
}

func newEarlyEnds(now Time, s Snapshot) *earlyEnds {
	e := &earlyEnds{past: s.Usage.Past, siblings: workedByArray(now, s.Cluster), ends: newHeap(nil, (*earlyEnd).before)}
	for run := range s.Cluster.Runs() {
		e.add(run, run.ID, now)
	}
	return e
}

// add takes the id of the job that the run is of, since a play makes up those of its runs.
func (e *earlyEnds) add(run *Run, of job.ID, now Time) {
	if e == nil || run.Stopping || run.Suspended != 0 {
		return
	}
	length := e.past.LikelyRun(run.Request, run.worked(now))
	if worked, running := e.siblings[of.Array()]; running {
		length = e.past.likelyElementRun(run.Request, max(worked, run.worked(now)))
	}
	if length < run.Walltime {
		e.ends.push(earlyEnd{run.Started + length, run})
	}
}

// next is the first early end, or Never.
func (e *earlyEnds) next() Time {
	if e == nil || e.ends.empty() {
		return Never
	}
	return e.ends.top().at
}

// endUntil ends the runs that are due, unless the play has preempted them meanwhile.
func (e *earlyEnds) endUntil(now Time, s Snapshot) {
	for now < Unknown && e.next() <= now {
		run := e.ends.top().run
		e.ends.pop()
		if current, _ := s.Cluster.runs.Get(run); current == run {
			s.endRun(run, now)
		}
	}
}
