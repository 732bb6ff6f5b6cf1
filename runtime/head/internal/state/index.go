package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// load names a count of unfinished jobs: a queue's, or one user's in it.
type load struct{ queue, user string }

// unpacked is a record in both its forms.
type unpacked struct {
	packed *packed.Job
	job    *job.Job
}

// record is View.record for the writer, which mostly reads one job several times in a row.
func (s *State) record(id job.ID) *job.Job {
	p := s.Packed(id)
	if p == nil {
		return nil
	}
	if p != s.lastRead.packed {
		s.lastRead = unpacked{p, p.Unpack()}
	}
	return s.lastRead.job
}

// publish puts a job, which p holds, in memory in place of old, with all that is derived from it.
// Without save it is for what need not survive a restart, because the node would say it again.
func (s *State) publish(old, j *job.Job, p *packed.Job) {
	replaced, _ := s.jobs.ReplaceOrInsert(p)
	s.Counts.Replace(replaced, p)
	s.addLoad(old, -1)
	s.addLoad(j, +1)
	s.indexDependencies(old, j)
	s.indexTenants(old, j)
	s.setAlarms(old, j)
	s.indexRouting(j)
	s.policyJobChanged(old, j)
}

// unpublish takes a finished job out of memory.
func (s *State) unpublish(id job.ID) {
	removed, _ := s.jobs.Delete(&packed.Job{ID: id})
	s.Counts.Replace(removed, nil)
}

func (s *State) addLoad(j *job.Job, sign int) {
	if j == nil || j.Phase == job.Complete {
		return
	}
	for _, l := range []load{{j.Queue, ""}, {j.Queue, j.Owner}} {
		s.loads[l] += sign * j.Size()
		if s.loads[l] == 0 {
			delete(s.loads, l)
		}
	}
}

// addLoads adds counts that are not any job's yet, or takes them away again.
func (s *State) addLoads(counts map[load]int, sign int) {
	for l, n := range counts {
		s.loads[l] += sign * n
		if s.loads[l] == 0 {
			delete(s.loads, l)
		}
	}
}

// tenancy is what a job's tenants depend on, besides its attempt's fixed shares.
type tenancy struct{ present, suspended, exited bool }

func tenancyOf(j *job.Job) tenancy {
	if j == nil || j.Phase != job.Active {
		return tenancy{}
	}
	return tenancy{true, !j.Attempt.Suspended.IsZero(), !j.Attempt.Alive()}
}

func (s *State) indexTenants(old, j *job.Job) {
	now := tenancyOf(j)
	if now == tenancyOf(old) {
		return
	}
	for _, p := range j.Attempt.Parts {
		h := s.changeHost(p.Node, func(h *Host) {
			h.Tenants = slices.DeleteFunc(append(make([]*Tenant, 0, len(h.Tenants)+1), h.Tenants...), func(t *Tenant) bool { return t.ID == j.ID })
			if now.present {
				h.Tenants = append(h.Tenants, &Tenant{j.ID, j.Owner, p.Share, now.suspended, now.exited})
			}
		})
		s.retireHost(h)
	}
}
