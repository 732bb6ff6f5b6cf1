package state

import (
	"maps"
	"reflect"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// admission is the cluster as it stands, for deciding which edited jobs may enter a queue.
func (s *State) admission() admit.Site {
	s.layOutReservations()
	return admit.Site{
		Config: s.Settings.Spec, Policy: s.policy.Policy, Snapshot: s.policy.Snapshot, Now: sched.At(s.now),
		Queued: func(queue, user string) int { return s.loads[load{queue, user}] },
		Rules:  s.Settings.rules, ArraySize: s.arraySize,
	}
}

func (s *State) arraySize(j *job.Job) int {
	if _, isElement := j.ID.Index(); !isElement {
		return 0
	}
	return s.record(j.ID.Array()).Array.Indices.Len()
}

// Try is the job that a submission would make. It queues nothing, and passes over dependencies.
func (s *State) Try(c access.Caller, owner account.User, sub *api.Submission) (*job.Job, error) {
	j, err := s.newJob(c, owner, sub)
	if err != nil {
		return nil, err
	}
	if owner.Name == c.Name {
		s.seeCallersGroups(c)
	} else {
		s.SeeGroups(owner.Name, s.Site.Host, owner.GroupNames())
	}
	return j, s.admission().Enter(j, owner.GroupNames())
}

// needsRefit reports whether an alteration of a waiting job bears on its admission.
func (s *State) needsRefit(old, j *job.Job) bool {
	if j.Asked != old.Asked || j.Resources != old.Resources || j.Scheduling != old.Scheduling ||
		j.Account != old.Account || j.Group != old.Group || j.Exclusive != old.Exclusive || j.Hosts != old.Hosts {
		return true
	}
	ruled := s.Settings.rules != nil || j.Ruling != nil
	return ruled && (j.Rerunnable() != old.Rerunnable() || !reflect.DeepEqual(j.Priority, old.Priority))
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
