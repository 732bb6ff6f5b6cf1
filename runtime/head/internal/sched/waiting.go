package sched

import "github.com/torsion-hpc/torsion/runtime/job"

// WaitingByID indexes the jobs in line, for a reader of them all: it is cheaper than working out each one's request again.
func (c *Cluster) WaitingByID() map[job.ID]*Job {
	jobs := make(map[job.ID]*Job, c.waiting.jobs.Len()+c.parked.jobs.Len())
	for _, l := range []line{c.waiting, c.parked} {
		l.jobs.Ascend(func(j *Job) bool {
			jobs[j.ID] = j
			return true
		})
	}
	return jobs
}
