package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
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

// settle closes an edited job's attempt, all of whose parts are finished.
func (s *State) settle(j *job.Job) {
	a := j.Attempt
	if !a.Suspended.IsZero() {
		a.Paused, a.Suspended = a.Paused+max(0, s.now.Sub(a.Suspended)), time.Time{}
	}
	if a.Stop != nil && !a.Stop.Requeue && yieldsToDeletion(a.Result.Exit) {
		a.Result = &job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit(), Time: s.now} // deleted, whatever else befell it
	}
	why := a.Result.Message
	if a.Result.Cause == job.Stopped && a.Stop != nil {
		why = a.Stop.Reason
	}
	if a.Result.Cause != job.NodeFault {
		j.Faults = 0
	}
	used := a.Usage()
	s.note(j, "Exit_status=%d resources_used.cput=%s resources_used.mem=%dkb resources_used.walltime=%s",
		pbs.ExitStatus(a.Result.Exit), resource.Seconds(used.CPU), used.Mem>>10, resource.Seconds(used.Wall))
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

func (s *State) backToQueue(j *job.Job, why string) {
	j.Phase, j.Comment = job.Waiting, "Job requeued: "+why
	switch j.Attempt.Result.Cause {
	case job.NodeFault:
		// Waiting a little lets another job show whether the fault is the node's or this job's.
		j.Holds, j.Deferred = j.Holds|job.DeferHold, s.now.Add(min(time.Second<<min(j.Faults, 20), maxBackoff))
		j.Faults++
	case job.Postponed:
		j.After = s.now.Add(stageInRetry)
		s.notify(j, 'a', why)
	case job.Lost:
		s.countLoss(j, why)
	}
	s.note(j, "%s", j.Comment)
	if a := j.Attempt; a.Undelivered != "" || a.Stranded {
		s.note(j, "output of run %d not delivered from %s: %s", a.Number, a.Parts[0].Node, cmp.Or(a.Undelivered, why))
	}
	s.save(j, s.account(s.book().Requeued(j)))
}

func (s *State) finish(j *job.Job, why string) {
	a := j.Attempt
	s.complete(j, new(a.Result.Exit))
	if a.Result.Cause != job.ScriptEnded && why != "" && a.Stop == nil {
		s.note(j, "%s", why)
	}
	j.Comment = cmp.Or(why, j.Comment)
	if a.Undelivered != "" {
		j.Comment = fmt.Sprintf("%s. Output not delivered: %s. It is kept on %s: read it with qcat %s",
			j.Comment, a.Undelivered, a.Parts[0].Node, j.ID.On(s.Name()))
		s.note(j, "output not delivered: %s", a.Undelivered)
	}
	if a.Stranded {
		j.Comment = fmt.Sprintf("%s. Any output so far stays on %s: once that is back, read it with qcat %s",
			j.Comment, a.Parts[0].Node, s.shellWord(j.ID))
	}
	if a.Result.Cause == job.Lost || a.Result.Cause == job.Rejected {
		s.write(s.account(s.book().Aborted(j)))
	}
	s.save(j)
	if a.Result.Cause != job.ScriptEnded && a.Result.Cause != job.Stopped || a.Undelivered != "" {
		s.notify(j, 'a', j.Comment)
	}
	s.notify(j, 'e', why)
}

// judgeNode takes a node out of service once too many starts in a row have failed there.
func (s *State) judgeNode(host string, j *job.Job, r job.Result) {
	limit := s.Settings.Spec.Server.MaxStartFailures
	switch h := s.Host(host); {
	case r.Cause == job.ScriptEnded && h.failures > 0:
		s.changeHost(host, func(h *Host) { h.failures = 0 })
	// A job that has failed this often fails everywhere, and must not take the cluster down with it.
	case r.Cause == job.NodeFault && !r.Unhealthy && limit > 0 && j.Faults < limit:
		s.changeHost(host, func(h *Host) {
			if h.failures++; h.failures >= limit && !h.Offline {
				h.Offline = true
				h.Fault = fmt.Sprintf("%d jobs in a row failed to start: %s", h.failures, oneLine(r.Message))
			}
		})
	}
}
