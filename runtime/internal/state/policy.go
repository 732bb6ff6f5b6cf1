package state

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file is where the state machine meets the scheduler.

// policyState is what only the writer knows of scheduling.
type policyState struct{}

// PolicyView is what readers know of scheduling. It is copied with each View, so
// what it refers to must be replaced, never changed.
type PolicyView struct{}

// loadPolicy reads the scheduler's own records, after the configuration and hosts and before any job.
func (s *State) loadPolicy(store.Reader) error { return nil }

// policyReconfigured follows a change of s.Settings. At start it comes before loadPolicy.
func (s *State) policyReconfigured() {}

// policyHostChanged follows every change of a host, heartbeats too. A host is retired with Node nil.
func (s *State) policyHostChanged(_, _ *Host) {}

// policyJobChanged follows every change of a record, at start too. old is nil for a new one.
// s.Startable(j) says how many may start from it; for an element that also changes with its array.
func (s *State) policyJobChanged(_, _ *job.Job) {}

// admitByPolicy gives an edited job, whose queue and resources are settled, its
// Standing, or refuses one that can never run with an *api.Error. It changes nothing else.
func (s *State) admitByPolicy(*job.Job) error { return nil }

// attemptStarted and attemptEnded follow the saving of a job. What they s.write is in the same atomic group.
func (s *State) attemptStarted(*job.Job) {}
func (s *State) attemptEnded(*job.Job)   {}

// policyDue is when a pass is next needed although nothing else happens, or zero. A pass must move it on.
func (s *State) policyDue() time.Time { return time.Time{} }

// schedule is one pass, which acts through s.startNext, s.requeue, s.suspend and s.resume.
// Finish calls it for as long as s.reschedule is set, which each of those does again.
func (s *State) schedule() {
	if !s.Settings.Spec.Server.Scheduling {
		return
	}
	for _, j := range slices.Collect(s.Jobs()) {
		for s.Settings.Spec.Queues[j.Queue].Started && s.Startable(s.record(j.ID)) > 0 {
			places, err := s.place(j, nil)
			if err == nil {
				_, err = s.startNext(j.ID, places, "by the scheduler")
			}
			if err != nil {
				break
			}
		}
	}
}

// place finds free room for a job now, whatever the policy, among the given hosts or else all.
func (s *State) place(j *job.Job, hosts []string) (places []placement, err error) {
	shape, err := j.Resources.Shape()
	if err != nil {
		return nil, err
	}
	for _, chunk := range shape {
		left := chunk.Count
		for h := range s.Hosts() {
			if left == 0 || !h.TakesJobs() || hosts != nil && !slices.Contains(hosts, h.Name) ||
				slices.ContainsFunc(places, func(p placement) bool { return p.node == h.Name }) ||
				slices.ContainsFunc(chunk.Needs, func(n string) bool { return n != h.Name && !slices.Contains(h.Node.Properties, n) }) {
				continue
			}
			if slots, gpus, mem := h.Free(); slots.Len() >= chunk.Procs && gpus.Len() >= chunk.GPUs && mem >= chunk.Mem {
				places, left = append(places, placement{h.Name, chunk.Procs, chunk.GPUs, chunk.Mem}), left-1
			}
		}
		if left > 0 {
			return nil, api.Errorf(api.CannotRun, "too few free nodes")
		}
	}
	return places, nil
}

// WhyWaiting is the short reason that a waiting job shows as its comment, or "" to leave the record's own.
func (v *View) WhyWaiting(*job.Job, time.Time) string { return "" }
