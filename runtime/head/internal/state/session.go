package state

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Admits says why a mom that holds the key with this fingerprint may not speak as the host.
func (v *View) Admits(host, key string) error {
	switch h := v.Host(host); {
	case h == nil:
		return refusal.Errorf(refusal.Unauthorized, "%s is not a host of cluster %s", host, v.Name())
	case h.Key != key:
		return refusal.Errorf(refusal.Unauthorized, "this is not the key that %s last enrolled with: run torsion apply", host)
	}
	return nil
}

// Connect begins an admitted host's session, and reconciles the attempts that the mom reports with the server's.
func (s *State) Connect(host string, hello link.Hello) {
	s.dropOrders(host)
	s.learnFromHello(host, hello)
	// After a restore, a part that the node does not report may have run and been forgotten.
	restored := !s.RecallSince(host).IsZero()
	h := s.changeHost(host, func(h *Host) {
		h.Mom = api.Mom{Connected: true, Heard: s.now, Facts: hello.Facts}
		h.spool, h.ready = hello.Spool, false
		h.CPUs = min(max(0, hello.Facts.CPUs), maxCPUs)
		h.Memory = max(0, hello.Facts.Mem)
	})
	s.order(host, link.Order{Config: s.momConfig(h)})
	s.orderReboot(h)

	reported := map[link.Key]bool{}
	for _, p := range hello.Attempts {
		reported[p.Key] = true
		s.Progress(host, p)
	}
	for _, t := range h.Tenants {
		j := s.record(t.ID)
		if j.Phase != job.Active {
			continue
		}
		switch rank := rankOn(j, host); {
		case reported[keyOf(j)] || !restored || !j.Attempt.Launched:
			s.resendOrders(j, rank, reported[keyOf(j)], hello.Spool)
		case rank == 0:
			s.abandon(edit(j), rank, job.Event{Kind: job.EventUnknownAfterRestore, Node: host})
		default: // the first node knows how the job ended
			j = edit(j)
			s.finishUnstartedPart(j, rank)
			s.advanceAttempt(j, true)
		}
	}
	// Stored last. If a crash kept this and lost the above, a part that has run would be sent again.
	if s.Host(host) != nil { // a draining node may have gone with its last job
		s.changeHost(host, func(h *Host) { h.Recalled, h.Awaited = s.Restoration.ID, false })
	}
}

const maxCPUs = 1 << 16

// dropOrders takes back this batch's orders for a session that has ended. They were
// decided before the next Hello, which may show that they must not be carried out.
func (s *State) dropOrders(host string) {
	if s.ordered[host] { // thousands may connect in one batch
		s.out.Orders = slices.DeleteFunc(s.out.Orders, func(o Order) bool { return o.Host == host })
	}
}

// resendOrders sends a part whatever it may have missed.
func (s *State) resendOrders(j *job.Job, rank int, reported bool, spool string) {
	a := j.Attempt
	switch part := a.Parts[rank]; {
	case !startSent(a, rank):
		j = edit(j)
		j.Attempt.Parts[rank].Spool = spool
		s.advanceAttempt(j, true)
	case part.Stage == job.Finished:
		if reported { // given up for lost while the attempt went on, or stopped by this very order
			stop := &job.Stop{Why: &job.Event{Kind: job.EventNodeLeft}}
			s.order(part.Node, link.Order{Amend: &link.Amend{Key: keyOf(j), Share: part.Share, Stop: stop}})
		}
	case reported && part.Stage == job.Exited:
		s.orderDeliver(j)
	case reported:
		s.orderAmendPart(j, rank)
	case part.Stage > job.Assigned || part.Spool != spool:
		s.abandon(edit(j), rank, job.Event{Kind: job.EventNodeLostRecord, Node: part.Node})
	case a.Stop != nil || a.Result != nil:
		j = edit(j)
		s.finishUnstartedPart(j, rank)
		s.advanceAttempt(j, true)
	default: // the Start never arrived: the disk that would hold its claim has none
		s.orderStart(j, rank)
		s.orderAmendPart(j, rank)
	}
}

// Beat takes a heartbeat.
func (s *State) Beat(host string, b link.Beat) {
	if h := s.Host(host); h == nil || !h.Connected { // dismissed earlier in this batch
		return
	}
	s.changeHost(host, func(h *Host) {
		h.Heard = s.now
		h.Revision = b.Revision
		h.Load = b.Load
		h.stranded = b.Stranded
		h.ready, h.Unhealthy = true, oneLine(b.Unhealthy)
		if b.GPUs != nil {
			h.learnGPUs(b.GPUs.Found)
		}
	})
}

// Disconnect ends a host's session. Its jobs run on, and are given up only if it stays away.
func (s *State) Disconnect(host string) {
	if h := s.Host(host); h != nil && h.Connected {
		s.dropOrders(host)
		s.changeHost(host, func(h *Host) { h.Connected, h.ready, h.absent = false, false, s.silentSince(h) })
	}
}

// deadline is when a job stops waiting for its part on an absent host, or zero if it does not wait.
func (s *State) deadline(h *Host, j *job.Job) time.Time {
	a, rank, server := j.Attempt, rankOn(j, h.Name), s.Settings.Spec.Server
	switch {
	case a.Parts[rank].Stage == job.Finished:
		return time.Time{}
	// After a restore only the node knows whether the job has long since ended.
	case s.awaited[h.Name] && a.Stop == nil:
		return time.Time{}
	// Nothing of value can come from the host any more.
	case a.Stop != nil && !a.Stop.Requeue, rank > 0 && a.Result != nil, !a.Launched:
		return h.absent.Add(server.NodeDownAfter.Std())
	}
	return h.absent.Add(server.NodeDownAfter.Std() + server.NodeLostAfter.Std())
}

// overdue lists the absent hosts that have been so for long enough for some deadline
// to pass, and says when the next will have. After a restart all hosts are absent.
func (s *State) overdue() (hosts []string, next time.Time) {
	for name, since := range s.away {
		if down := since.Add(s.Settings.Spec.Server.NodeDownAfter.Std()); down.After(s.now) {
			next = earlier(next, down)
		} else {
			hosts = append(hosts, name)
		}
	}
	slices.Sort(hosts)
	return hosts, next
}

func (s *State) nextAbsence() time.Time {
	hosts, due := s.overdue()
	for _, name := range hosts {
		h := s.Host(name)
		if h.awaitedBriefly() {
			due = earlier(due, s.now)
		}
		for _, t := range h.Tenants {
			due = earlier(due, s.deadline(h, s.record(t.ID)))
		}
	}
	return due
}

func (s *State) giveUpOnAbsentHosts() {
	hosts, _ := s.overdue()
	for _, name := range hosts {
		h := s.Host(name)
		if h == nil { // retired by the loss of another
			continue
		}
		if h.awaitedBriefly() {
			h = s.changeHost(name, func(h *Host) { h.Awaited = false })
		}
		for _, t := range h.Tenants {
			j := s.record(t.ID)
			if due := s.deadline(h, j); !due.IsZero() && !due.After(s.now) {
				s.giveUp(edit(j), h)
			}
		}
	}
}

// giveUp abandons an edited job's part on a silent host.
func (s *State) giveUp(j *job.Job, h *Host) {
	a, rank := j.Attempt, rankOn(j, h.Name)
	if rank == 0 && a.Launched && a.Parts[0].Stage < job.Exited && !j.Interactive {
		a.Stranded = true
	}
	s.abandon(j, rank, job.Event{Kind: job.EventNodeSilent, Node: h.Name, Duration: s.now.Sub(h.absent).Round(time.Second)})
}

// abandon finishes a part of an edited job without a report from its node.
func (s *State) abandon(j *job.Job, rank int, why job.Event) {
	s.finishSilentPart(j, rank, why)
	s.advanceAttempt(j, true)
}

// finishSilentPart takes a part that has not exited for lost, and the output of one that has for undelivered.
func (s *State) finishSilentPart(j *job.Job, rank int, why job.Event) {
	a, part := j.Attempt, &j.Attempt.Parts[rank]
	if part.Stage < job.Exited {
		part.Usage.Wall = max(part.Usage.Wall, a.Elapsed(s.now))
		s.partEnded(j, rank, job.Result{Cause: job.Lost, Exit: job.ExitLost.Exit(), Why: &why, Time: s.now})
	} else if rank == 0 && part.Stage == job.Exited {
		a.GivenUp = &why
	}
	part.Stage = job.Finished
}
