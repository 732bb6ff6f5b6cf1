package state

import (
	"maps"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Pass is what readers know of scheduling: the inputs of the scheduler's last pass.
// They work out reasons and reservations from it themselves, so the writer pays for none.
type Pass struct {
	Policy *sched.Policy
	at     sched.Time

	// mu guards the rest: a plan caches its reasons, and cloning a cluster writes to it.
	mu       sync.Mutex
	snapshot sched.Snapshot
	plan     *sched.Plan
}

func (s *State) publishPass() {
	p := &s.policy
	snapshot := p.Snapshot
	snapshot.Cluster = p.Cluster.Clone()
	s.storeCharged()
	if s.LastPass == nil || p.pastChanged {
		snapshot.Usage.Past = maps.Clone(p.Usage.Past)
	} else {
		snapshot.Usage.Past = s.LastPass.snapshot.Usage.Past
	}
	p.pastChanged = false
	s.LastPass = &Pass{Policy: p.Policy, at: sched.At(s.now), snapshot: snapshot}
}

// Forecast gives the plan that follows from the pass to one reader at a time.
func (p *Pass) Forecast(use func(*sched.Plan)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.plan == nil {
		p.plan = sched.Forecast(p.at, p.snapshot, p.Policy)
	}
	use(p.plan)
}

// Snapshot is a copy that a reader may take its time over, and change.
func (p *Pass) Snapshot() sched.Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	snapshot := p.snapshot
	snapshot.Cluster = snapshot.Cluster.Clone()
	return snapshot
}

// Reservations are those of operators and of the configuration. They must not be changed.
func (p *Pass) Reservations() []*sched.Reservation { return p.snapshot.Reservations }

// Entry is a waiting job as the scheduler has it. An element without a record is there as its array.
func (v *View) Entry(j *job.Job) *sched.Job {
	entry := entryOf(v.LastPass.Policy, j, 1)
	if _, isElement := j.ID.Index(); isElement && v.record(j.ID) == nil {
		entry.ID = j.ID.Array()
	}
	return entry
}
