package state

import (
	"cmp"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/recording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// stageInRetry is TORQUE's.
	stageInRetry = 30 * time.Minute
	maxBackoff   = 10 * time.Minute
)

// runsAgain reports whether a job whose attempt has a result goes back to its queue.
func runsAgain(j *job.Job) bool {
	a := j.Attempt
	if a.Stop != nil && !a.Stop.Requeue {
		return false
	}
	switch a.Result.Cause {
	case job.NodeFault, job.Postponed:
		return true
	case job.Lost:
		return j.Rerunnable()
	case job.Stopped:
		return a.Stop != nil
	}
	return false
}

// yieldsToDeletion reports whether an end says less than that the job was deleted.
func yieldsToDeletion(e job.Exit) bool {
	switch e.Kind {
	case job.ExitStartFailed, job.ExitPrologueRefused, job.ExitNotStarted, job.ExitLost:
		return true
	}
	return false
}

// closeAttempt closes an edited job's attempt, all of whose parts are finished.
func (s *State) closeAttempt(j *job.Job) {
	a := j.Attempt
	s.endSuspension(a)
	recording.Close(a)
	why := a.Result.Reason()
	if a.Stop != nil {
		a.Result = s.resultAfterStop(a)
		if a.Result.Cause == job.Stopped {
			why = a.Stop.Why
		}
	}
	s.reviewRejection(j)
	a.Charged += j.RunCharge()
	if a.Result.Cause != job.NodeFault {
		j.Faults = 0
	}
	if a.Result.Cause != job.NodeFault && !turnedAway(a.Result) {
		j.Avoidance = job.Avoidance{}
	}
	s.note(j, job.Event{Kind: job.EventEnded, Exit: a.Result.Exit, Usage: a.Usage()})
	s.atomically(func() {
		s.write(s.account(s.book().Ended(j)))
		if runsAgain(j) {
			s.backToQueue(j, why)
		} else {
			s.finish(j, why)
		}
		s.attemptEnded(j)
	})
	for _, p := range a.Parts {
		s.orderForget(p.Node, keyOf(j), j)
	}
}

// resultAfterStop adds to a node's result what only the server knows: why it stopped the attempt.
func (s *State) resultAfterStop(a *job.Attempt) *job.Result {
	r := *a.Result
	if !a.Stop.Requeue && yieldsToDeletion(r.Exit) {
		r = job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit(), Time: s.now}
	}
	switch {
	case r.Cause != job.Stopped:
	case preemptorOf(a) != nil:
		r.Exit.Kind = job.ExitPreempted
	case !a.Stop.Requeue:
		r.Exit.Kind = job.ExitDeleted
	}
	return &r
}

func (s *State) backToQueue(j *job.Job, why *job.Event) {
	a := j.Attempt
	j.Phase = job.Waiting
	j.Remarks = []job.Event{{Kind: job.EventRequeued, Cause: why}}
	switch a.Result.Cause {
	case job.NodeFault:
		// Waiting a little lets another job show whether the fault is the node's or this job's.
		backoff := min(time.Second<<min(j.Faults, 20), maxBackoff)
		j.Holds |= job.DeferHold
		j.Deferred = s.now.Add(backoff)
		j.Faults++
	case job.Postponed:
		s.postpone(j, why)
	case job.Lost:
		s.countLoss(j, why) // may replace the remark
	}
	for _, remark := range j.Remarks {
		s.note(j, remark)
	}
	if undelivered := a.WhyUndelivered(); undelivered != nil || a.Stranded {
		s.note(j, job.Event{Kind: job.EventRunUndelivered, Number: a.Number, Node: a.Parts[0].Node, Cause: cmp.Or(undelivered, why)})
	}
	s.save(j, s.account(s.book().Requeued(j)))
}

func (s *State) finish(j *job.Job, why *job.Event) {
	a := j.Attempt
	cause, node, undelivered := a.Result.Cause, a.Parts[0].Node, a.WhyUndelivered()
	s.complete(j, new(a.Result.Exit))
	if cause != job.ScriptEnded && why != nil && a.Stop == nil {
		s.note(j, *why)
	}
	if why != nil {
		j.Remarks = listOf(why)
	}
	if undelivered != nil {
		j.Remarks = withEvent(j.Remarks, s.naming(j.ID, job.Event{Kind: job.EventOutputKept, Node: node, Cause: undelivered}))
		s.note(j, job.Event{Kind: job.EventUndelivered, Cause: undelivered})
	}
	if a.Stranded {
		j.Remarks = withEvent(j.Remarks, s.naming(j.ID, job.Event{Kind: job.EventOutputStranded, Node: node}))
	}
	cancelled := a.Result.Exit.Kind == job.ExitPreempted
	if cause == job.Lost || cause == job.Rejected || cancelled {
		s.write(s.account(s.book().Aborted(j)))
	}
	s.save(j)
	if cause != job.ScriptEnded && cause != job.Stopped || undelivered != nil || cancelled {
		s.notify(j, job.NoticeAborted, j.Remarks...)
	}
	s.notify(j, job.NoticeEnded, listOf(why)...)
}
