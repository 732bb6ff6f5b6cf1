package state

import (
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// admission is the cluster as it stands, for deciding which edited jobs may enter a queue.
func (s *State) admission() admit.Site {
	s.layOutReservations()
	return admit.Site{
		Config: s.Settings.Spec, Policy: s.policy.Policy, Snapshot: s.policy.Snapshot, Now: sched.At(s.now),
		Queued: func(queue, user string) int { return s.loads[load{queue, user}] },
	}
}

func (s *State) indexRouting(j *job.Job) {
	if j.Phase == job.Waiting && j.Groups != nil {
		s.unrouted[j.ID] = true
	} else {
		delete(s.unrouted, j.ID)
	}
}

func (s *State) routeWaitingJobs() {
	if !s.reroute {
		return
	}
	s.reroute = false
	for _, id := range slices.SortedFunc(maps.Keys(s.unrouted), job.ID.Compare) {
		j := edit(s.record(id))
		if s.admission().Retry(j) {
			s.note(j, job.Event{Kind: job.EventRouted, Queue: j.Queue})
			s.save(j, s.account(s.book().Queued(j)))
		}
	}
}
