package state

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// TypedShares is Shares, with the types of the GPUs.
func (v *View) TypedShares(a *job.Attempt) []sched.Share {
	shares := Shares(a)
	for i, part := range a.Parts {
		if !part.GPUs.IsZero() {
			shares[i].Named = shares[i].Named.Plus(v.Host(part.Node).typesAmong(part.GPUs))
		}
	}
	return shares
}

// priceAttempt fixes the rate of a waiting job's next attempt.
func (s *State) priceAttempt(j *job.Job, next *job.Attempt) {
	next.Charged = j.Charge()
	if r := s.policy.Request(j); r.Priced() {
		next.Rate = new(s.policy.Cluster.Placed(r, s.TypedShares(next)).Rate())
	}
}

// keepGranted follows a change of an edited job that runs, so that a shorter walltime does not undo what it has cost.
func keepGranted(j *job.Job, before resource.Duration) {
	before = cmp.Or(before, resource.MaxDuration)
	if now := j.Resources.Walltime; now != 0 && now < before {
		j.Attempt.Granted = max(j.Attempt.Granted, before)
	}
}
