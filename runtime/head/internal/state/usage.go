package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// usage is a subject's past usage, as it is stored.
type usage struct {
	Kind sched.Kind `json:"kind"`
	Name string     `json:"name"`
	sched.Record
}

// attemptEnded charges a run. Only the record of an account that has a
// budget is written with the job; the others once for each batch.
func (s *State) attemptEnded(j *job.Job) {
	p := &s.policy
	a := j.Attempt
	ran := *j
	if !a.Chargeable() {
		return
	}
	ran.Phase = job.Active
	used := a.Usage()
	outcome := sched.Outcome{
		Request: p.Request(&ran), Ended: sched.At(s.now), Worked: sched.Time(resource.Seconds(used.Wall)), CPU: sched.Time(resource.Seconds(used.CPU)),
		Waited: max(0, sched.At(a.Started)-max(sched.At(j.Queued), sched.At(j.Eligible))), Granted: sched.Time(a.Granted),
	}
	for _, subject := range p.Usage.Past.Charge(outcome, p.Cluster) {
		if subject.Kind == sched.Account && p.Settings(subject).Budget.Hours > 0 {
			s.storeUsage(subject)
		}
		if !slices.Contains(p.charged, subject) {
			p.charged = append(p.charged, subject)
		}
	}
}

func (s *State) storeCharged() {
	p := &s.policy
	for _, subject := range p.charged {
		s.storeUsage(subject)
		p.pastChanged = true
	}
	p.charged = nil
}

func (s *State) storeUsage(subject sched.Subject) {
	s.write(store.Put(records.UsagePrefix+subject.Kind.String()+"/"+subject.Name, usage{subject.Kind, subject.Name, *s.policy.Usage.Past[subject]}))
}
