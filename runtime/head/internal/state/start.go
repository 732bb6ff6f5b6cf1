package state

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// placement is what a job is to get on one node.
type placement struct {
	node   string
	procs  int
	mem    int64
	named  resource.Amounts
	layout *job.Layout // of the whole job, on the first
}

// starter is who starts a job: a user@host, or else the scheduler.
type starter struct {
	user     string
	backfill bool
}

// startNext starts a waiting job, or an array's next element, if holds and the slot limit allow.
// It returns the job as started.
func (s *State) startNext(id job.ID, places []placement, by starter) (*job.Job, error) {
	j := s.record(id)
	if j == nil || s.Startable(j) == 0 {
		return nil, refusal.Errorf(refusal.BadState, "job %s may not start now", id.On(s.Name()))
	}
	if j.Array != nil {
		for index := range j.Array.Unheld().Lowest(1).All() {
			j = j.Element(index)
		}
	}
	return s.start(j, places, by)
}

// start gives a waiting job a new attempt. Whoever proposes the places, they are
// checked here, so that no fault of policy can oversubscribe a node.
func (s *State) start(j *job.Job, places []placement, by starter) (*job.Job, error) {
	if s.beingDeleted(j.ID) {
		return nil, refusal.Errorf(refusal.BadState, "job %s is being deleted", j.ID.On(s.Name()))
	}
	a := &job.Attempt{Number: 1, Started: s.now, Launched: len(places) == 1}
	if j.Attempt != nil {
		a.Number += j.Attempt.Number
		a.Unbegun = j.Attempt.Number - j.Attempt.Runs()
		a.Recording = j.Attempt.Recording
	}
	if places[0].layout != nil {
		a.Layout = *places[0].layout
	}
	taken := map[string]bool{}
	for _, p := range places {
		h := s.Host(p.node)
		if h == nil || !h.TakesJobs() || taken[p.node] {
			return nil, refusal.Errorf(refusal.CannotRun, "node %s is not available", p.node)
		}
		if h.outdatedMom() && s.policy.Request(j).NeedsCurrentMom() {
			return nil, refusal.Errorf(refusal.CannotRun, "the mom of %s is of an earlier release, and would ignore some of the job's options", p.node)
		}
		slots, freeGPUs, mem := h.Free()
		gpus, own, enough := h.takeNamed(freeGPUs, p.named)
		if slots.Len() < p.procs || mem < p.mem || !enough {
			return nil, refusal.Errorf(refusal.CannotRun, "node %s has too little free", p.node)
		}
		taken[p.node] = true
		share := job.Share{
			Node: p.node, Slots: slots.Lowest(p.procs), Mem: p.mem,
			GPUs: gpus, Resources: own,
		}
		a.Parts = append(a.Parts, job.Part{Share: share, Spool: h.spool})
	}
	s.priceAttempt(j, a)

	qos := s.policy.Request(j).Credentials[sched.QOS] // the record's is out of date if a restart has cut a reindex short
	j = edit(j)
	j.QOS = qos
	j.Phase = job.Active
	j.Attempt = a
	j.Holds &^= job.DeferHold
	j.DependLists = nil
	j.Awaited = 0
	j.Unmeetable = nil
	j.Deferred = time.Time{}
	j.Remarks = []job.Event{{Kind: job.EventStarted, Time: s.now}}
	s.note(j, job.Event{Kind: job.EventStarted, Source: job.FromScheduler, Slots: oneLine(a.ExecHost()), By: by.user, Backfill: by.backfill})
	s.markEligible(j)
	s.save(j, s.account(s.book().Started(j)))
	s.notify(j, job.NoticeBegun)
	for rank := range a.Parts {
		if startSent(a, rank) {
			s.orderStart(j, rank)
		}
	}
	return j, nil
}

// startSent reports whether a part's Start is due or sent. The first node's waits for
// the others to be ready, so that a job starts everywhere or nowhere.
func startSent(a *job.Attempt, rank int) bool { return rank > 0 || a.Launched }

func (s *State) orderStart(j *job.Job, rank int) {
	sent := *j
	sent.Events = nil
	sent.KillDelay = new(s.Settings.killDelay(j))
	start := &link.Start{Job: &sent, Rank: rank, TmpDirsDiffer: s.tmpDirsDiffer(j.Attempt), FirstNodeOnly: s.firstNodeOnly(j.Attempt, rank)}
	s.order(j.Attempt.Parts[rank].Node, link.Order{Start: start})
}

func keyOf(j *job.Job) link.Key { return link.Key{Job: j.ID, Attempt: j.Attempt.Number} }

// orderAmend tells the parts that may have processes what is wanted of them now.
func (s *State) orderAmend(j *job.Job) {
	for rank := range j.Attempt.Parts {
		s.orderAmendPart(j, rank)
	}
}

func (s *State) orderAmendPart(j *job.Job, rank int) {
	a := j.Attempt
	if !startSent(a, rank) || a.Parts[rank].Stage >= job.Exited {
		return
	}
	stop := a.Stop
	if stop == nil && a.Result != nil {
		stop = &job.Stop{Why: a.Result.Reason(), Grace: s.Settings.killDelay(j)}
	}
	s.order(a.Parts[rank].Node, link.Order{Amend: &link.Amend{
		Key: keyOf(j), Walltime: j.Resources.Walltime.Std(), Suspended: !a.Suspended.IsZero(),
		Share: a.Parts[rank].Share, Stop: stop,
	}})
}

// running reports whether the job has an attempt that nothing has yet begun to end.
func running(j *job.Job) bool {
	return j.Phase == job.Active && j.Attempt.Stop == nil && j.Attempt.Result == nil
}

// requeue ends a running job's attempt so that it runs again. It keeps its place in line.
func (s *State) requeue(j *job.Job, reason job.Event) error {
	if !running(j) {
		return s.wrongState(j)
	}
	if !j.Rerunnable() {
		return refusal.Errorf(refusal.NotRerunnable, "it is interactive, or was submitted with -r n")
	}
	s.stop(edit(j), job.Stop{Requeue: true, Why: &reason, Grace: s.Settings.killDelay(j)})
	return nil
}

// stop begins to end an edited job's attempt.
func (s *State) stop(j *job.Job, stop job.Stop) {
	j.Attempt.Stop = &stop
	s.note(j, *stop.Why)
	s.advanceAttempt(j, true)
}

// suspend stops a running job's processes and its walltime, and frees its slots.
func (s *State) suspend(j *job.Job, reason job.Event) error {
	if !running(j) || !j.Attempt.Launched || !j.Attempt.Suspended.IsZero() {
		return s.wrongState(j)
	}
	j = edit(j)
	j.Attempt.Suspended = s.now
	s.noteAndRemark(j, reason)
	s.save(j)
	s.orderAmend(j)
	return nil
}

// resume continues a suspended job, on its old slots if they are free and on others of the same nodes if not.
func (s *State) resume(j *job.Job, reason job.Event) error {
	if !running(j) || j.Attempt.Suspended.IsZero() {
		return s.wrongState(j)
	}
	j = edit(j)
	a := j.Attempt
	for i, p := range a.Parts {
		free, _, _ := s.Host(p.Node).Free()
		if free.Len() < p.Slots.Len() {
			return refusal.Errorf(refusal.CannotRun, "it needs %d of the processors on %s, which has %d free", p.Slots.Len(), p.Node, free.Len())
		}
		kept := p.Slots.Intersect(free)
		a.Parts[i].Slots = kept.Union(free.Minus(kept).Lowest(p.Slots.Len() - kept.Len()))
	}
	s.endSuspension(a)
	s.noteAndRemark(j, reason)
	s.save(j)
	s.orderAmend(j)
	return nil
}

// endSuspension adds an edited attempt's present suspension, if any, to its earlier ones.
func (s *State) endSuspension(a *job.Attempt) {
	if !a.Suspended.IsZero() {
		a.Paused += max(0, s.now.Sub(a.Suspended))
		a.Suspended = time.Time{}
	}
}
