package state

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A new policy begins with a cluster that has no jobs. They are entered a part in each batch, so that requests are
// served meanwhile. No pass runs until all are there, and readers keep the last pass of the old policy.
const (
	// reindexPerBatch bounds the steps of a batch. Entering a job is one.
	reindexPerBatch = 250
	// stepsPerSave is what it costs to store a job.
	stepsPerSave = 10
)

// reindex is how far that has come. A job that changes meanwhile is entered at once, and again in its turn.
type reindex struct {
	underWay bool
	next     job.ID
	steps    int // taken in this batch
	// owesPass says that starts have waited for several batches. A pass then comes
	// before the next change of groups or GPUs is followed, or such changes could stop all starts.
	owesPass bool
}

func (s *State) beginReindex() {
	s.reindex.underWay = true
	s.reindex.next = job.NewID(0)
	s.advanceReindex()
}

// advanceReindex does as much as the batch has room for, and reports whether all is done.
func (s *State) advanceReindex() bool {
	r := &s.reindex
	if !r.underWay {
		return true
	}
	r.underWay = !s.enterJobs()
	r.owesPass = r.owesPass || r.underWay
	return !r.underWay
}

func (s *State) enterJobs() (done bool) {
	r, scratch := &s.reindex, new(job.Job)
	// A copy of the tree, because a job may be saved on the way.
	for p := range s.snapshot().Records(r.next) {
		// A state that has just been loaded has no pass for readers to keep.
		if r.steps >= reindexPerBatch && s.LastPass != nil {
			r.next = p.ID
			return false
		}
		r.steps++
		s.enterJob(p, scratch)
	}
	return true
}

// enterJob also applies a changed keepCompleted, and a changed default QOS.
func (s *State) enterJob(p *packed.Job, scratch *job.Job) {
	j := p.UnpackInto(scratch)
	if j.Phase == job.Complete {
		s.setAlarms(j, j)
		return
	}
	s.policyJobChanged(nil, j)
	if j.Phase != job.Waiting || j.Groups != nil {
		return
	}
	var request *sched.Request
	if entry := s.policy.entries[j.ID]; entry != nil {
		request = entry.Request
	} else {
		request = s.policy.Request(j)
	}
	if qos := request.Credentials[sched.QOS]; qos != j.QOS {
		j = edit(p.Unpack())
		j.QOS = qos
		s.save(j)
		s.reindex.steps += stepsPerSave
	}
}

// checkIndexed comes before a request that must see every running job. The client tries again.
func (s *State) checkIndexed() error {
	if s.reindex.underWay {
		return refusal.Errorf(refusal.Busy, "the scheduler is still taking up the new configuration")
	}
	return nil
}
