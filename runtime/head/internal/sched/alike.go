package sched

import (
	"hash/maphash"
	"iter"
	"maps"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// These let a reader ask Plan.Why about one job for all that are like it.

// HashRequest is equal for records that have the same Request under every policy.
func HashRequest(seed maphash.Seed, j *job.Job) uint64 { return maphash.Comparable(seed, askingOf(j)) }

// Served yields the jobs that the plan starts or reserves for. Each has a reason of its own.
func (p *Plan) Served() iter.Seq[job.ID] { return maps.Keys(p.pass.served) }

// OverEligible reports whether a limit on eligible jobs has no room for the request.
// Of alike jobs that have been admitted, some may then be in line and others parked.
func (c *Cluster) OverEligible(r *Request) bool { return c.overEligible(r).rule != nil }

// Heads indexes the oldest job of each cohort. That is cheaper than working out their requests again.
func (c *Cluster) Heads() map[job.ID]*Job {
	heads := make(map[job.ID]*Job, c.waiting.heads.Len()+c.parked.heads.Len())
	for _, l := range []line{c.waiting, c.parked} {
		l.heads.Ascend(func(j *Job) bool {
			heads[j.ID] = j
			return true
		})
	}
	return heads
}
