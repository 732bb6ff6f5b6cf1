package state

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/recording"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Current finds the job whose unfinished attempt has this key and a part on the host, or returns nil.
func (v *View) Current(host string, key link.Key) (j *job.Job, rank int) {
	return ifCurrent(v.record(key.Job), host, key)
}

func ifCurrent(j *job.Job, host string, key link.Key) (_ *job.Job, rank int) {
	if j == nil || j.Phase != job.Active || j.Attempt.Number != key.Attempt {
		return nil, 0
	}
	rank = rankOn(j, host)
	if rank < 0 {
		return nil, 0
	}
	return j, rank
}

func rankOn(j *job.Job, host string) int {
	return slices.IndexFunc(j.Attempt.Parts, func(p job.Part) bool { return p.Node == host })
}

// Progress takes a node's report on one of its own parts. Repeated and late reports change nothing.
func (s *State) Progress(host string, p link.Progress) {
	old, rank := ifCurrent(s.record(p.Job), host, p.Key)
	if old == nil {
		s.orderForget(host, p.Key, s.record(p.Job))
		return
	}
	was := old.Attempt.Parts[rank].Stage
	if was == job.Finished || p.Stage < was || p.Stage >= job.Exited && p.Result == nil {
		return
	}
	j := edit(old)
	a, part := j.Attempt, &j.Attempt.Parts[rank]
	part.Stage = min(p.Stage, job.Finished)
	part.Usage = p.Usage
	if was < job.Exited {
		recording.Take(a, rank, p.Series)
	}
	if rank == 0 {
		a.Session = cmp.Or(p.Session, a.Session)
		if len(p.Steps) <= job.MaxStepsSize {
			a.Steps = cmp.Or(p.Steps, a.Steps)
		}
		s.passOnWarning(j, p.Events)
	}
	addNodeEvents(j, host, p.Events)
	if was < job.Running && p.Stage >= job.Running {
		s.weighStart(j, rank, p)
	}
	if was < job.Exited && p.Stage >= job.Exited {
		result := *p.Result
		result.Why = nil // only the server gives one
		result.Message = oneLine(result.Message)
		result.Exit.Kind = job.ExitKind(oneLine(string(result.Exit.Kind)))
		s.countStartFailures(host, j, result)
		s.partEnded(j, rank, result)
	}
	if len(a.Parts) > 1 && running(j) {
		a.Result = s.overrun(j)
	}
	switch {
	case rank == 0 && part.Stage == job.Finished:
		a.Undelivered = oneLine(p.Undelivered)
		j.Delivered = j.Delivered || a.Undelivered == ""
	case part.Stage == job.Exited && (rank > 0 || !p.HasFiles):
		part.Stage = job.Finished
	}
	reminded := s.remind(j)
	s.advanceAttempt(j, reminded)
}

// orderForget tells a node to drop an attempt that is over. The first node gets the
// outcome to keep, from the job's record if there is one.
func (s *State) orderForget(host string, key link.Key, j *job.Job) {
	o := link.Order{Forget: &key}
	if j != nil && j.Phase != job.Active && j.Attempt != nil && keyOf(j) == key && rankOn(j, host) == 0 {
		o.Keep = new(*j)
		o.Keep.Events = nil
	}
	s.order(host, o)
}

// overrun checks the limits on a job's total, of which each node sees only its own part.
func (s *State) overrun(j *job.Job) *job.Result {
	used, limits := j.Attempt.Usage(), j.Resources
	r := &job.Result{Cause: job.OverLimit, Time: s.now}
	switch {
	case limits.CPUTime > 0 && used.CPU > limits.CPUTime.Std():
		r.Exit = job.ExitOverCPUTime.Exit()
		r.Why = &job.Event{Kind: job.EventOverCPUTime, Usage: used, Limit: int64(limits.CPUTime)}
	case !limits.VMem.IsZero() && used.VMem > limits.VMem.Bytes():
		r.Exit = job.ExitOverMemory.Exit()
		r.Why = &job.Event{Kind: job.EventOverVirtualMemory, Usage: used, Limit: limits.VMem.Bytes()}
	default:
		return nil
	}
	return r
}

// partEnded decides what the end of one part means for an edited job's attempt.
func (s *State) partEnded(j *job.Job, rank int, r job.Result) {
	a := j.Attempt
	if rank > 0 && r.Cause != job.OverLimit && r.Cause != job.Rejected && a.Launched {
		r.Cause, r.Exit = job.Lost, job.ExitLost.Exit() // the script is under way, whatever the node calls it
		if r.Reason() == nil {
			r.Why = &job.Event{Kind: job.EventPartEnded, Node: a.Parts[rank].Node}
		}
	}
	if r.Cause == job.Lost && !a.Launched {
		r.Cause = job.NodeFault
		r.Exit = job.ExitNotStarted.Exit()
	}
	if r.Cause == job.Stopped && r.Exit != (job.Exit{Kind: job.ExitStopped, Signal: job.SignalKill}) {
		r.Exit = job.ExitStopped.Exit() // a script that traps TERM and exits 0 has not succeeded
	}

	switch first := a.Result == nil; {
	case rank > 0 && a.Stop != nil:
	case rank > 0 && r.Cause == job.Lost && j.FaultTolerant:
		if first {
			s.note(j, job.Event{Kind: job.EventFaultTolerated, Cause: r.Reason()})
		}
	case first,
		// An overrun on another node is often what made the script end.
		r.Cause == job.OverLimit && a.Result.Cause == job.ScriptEnded,
		// The script finished its work before it could be stopped.
		r.Cause == job.ScriptEnded && r.Exit.Succeeded() && a.Result.Cause == job.Lost:
		a.Result = &r
	}
}

// advanceAttempt launches or closes an edited job's attempt if it can, and sends the orders that are then due.
// With mustStore the edit must be stored even if nothing else has changed.
func (s *State) advanceAttempt(j *job.Job, mustStore bool) {
	before := s.record(j.ID)
	a, old := j.Attempt, before.Attempt
	if old.Result == nil && a.Result != nil {
		s.countArrayLosses(j) // now, since the next element can start before this one has delivered its output
	}
	ending := a.Stop != nil || a.Result != nil
	if !a.Launched && ending {
		s.finishUnstartedPart(j, 0)
	}
	if !a.Launched && !ending && !slices.ContainsFunc(a.Parts[1:], func(p job.Part) bool { return p.Stage != job.Running }) {
		a.Launched = true
	}
	if !slices.ContainsFunc(a.Parts, func(p job.Part) bool { return p.Stage != job.Finished }) {
		s.closeAttempt(j)
		return
	}

	amend := a.Stop != old.Stop || a.Result != old.Result
	launch := a.Launched && !old.Launched
	deliver := a.Parts[0].Stage == job.Exited && old.Parts[0].Stage < job.Exited
	if mustStore || amend || launch || deliver || a.Alive() != old.Alive() {
		s.save(j)
	} else {
		s.publish(before, j, s.kinds.PackUnstored(j))
	}
	if launch {
		s.orderStart(j, 0)
	}
	if amend {
		s.orderAmend(j)
	}
	if deliver {
		s.orderDeliver(j)
	}
}

// finishUnstartedPart finishes a part that its node never took up, of an attempt that is ending.
func (s *State) finishUnstartedPart(j *job.Job, rank int) {
	a := j.Attempt
	a.Parts[rank].Stage = job.Finished
	if rank == 0 && a.Result == nil {
		a.Result = &job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit(), Time: s.now}
	}
}

func (s *State) orderDeliver(j *job.Job) {
	s.order(j.Attempt.Parts[0].Node, link.Order{Deliver: &link.Deliver{
		Key: keyOf(j), Stdout: j.Stdout, Stderr: j.Stderr, Append: j.Delivered, Requeued: runsAgain(j),
	}})
}
