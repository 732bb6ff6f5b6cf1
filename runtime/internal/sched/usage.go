package sched

import "github.com/torsion-hpc/torsion/runtime/job"

// Usage is what the past means for a pass.
type Usage struct {
	// Used is each subject's decayed usage in processor-seconds, and Total everyone's.
	Used  map[Subject]float64
	Total float64
	// Spent is the processor-seconds that each account's ended jobs took of its current budget.
	Spent map[string]float64
	// Habits is how each user's last jobs turned out.
	Habits map[string]Habit
	// Renews is when a budget or a fairshare window next turns over, if a job could be waiting for that.
	Renews Time
}

// Habit is how long a user's last jobs ran.
type Habit struct{}

// Percent is a subject's part of all usage.
func (u *Usage) Percent(s Subject) float64 {
	if u.Total == 0 {
		return 0
	}
	return 100 * u.Used[s] / u.Total
}

// deficit is how far a subject is below its share. It is negative above it.
func (u *Usage) deficit(f fairShare, relative bool) float64 {
	if u.Total == 0 {
		return 0
	}
	used := u.Percent(f.Subject)
	below := func(share float64) float64 {
		switch {
		case share == 0:
			return 0
		case relative:
			return 1 - used/share
		}
		return share - used
	}
	return below(f.Target) + max(0, below(f.Floor)) + min(0, below(f.Ceiling))
}

// overCap reports a credential whose usage would pass its cap with this job.
func (s *pass) overCap(r *Request) (job.Reason, bool) {
	for _, f := range r.shares {
		if f.Cap == 0 || s.Usage.Used[f.Subject] == 0 { // a first job is always all of nothing
			continue
		}
		own := float64(r.Procs) * r.seconds()
		if percent := 100 * (s.Usage.Used[f.Subject] + own) / (s.Usage.Total + own); percent > f.Cap {
			return job.Reason{Rule: job.RuleFairshareCap, Subject: f.Subject.String(), Used: percent, Limit: f.Cap}, true
		}
	}
	return job.Reason{}, false
}
