package sched

import (
	"math"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Usage is what the past means for a pass.
type Usage struct {
	Past PastUsage
	Shares
}

// Shares is recent usage in processor-seconds, running jobs included, with older windows decayed.
type Shares struct {
	Used   map[Subject]float64
	Total  float64
	at     Time
	byNode []float64 // of the tree of accounts
}

// Windows is each subject's usage in each fairshare window, the current one first, and everyone's.
func (past PastUsage) Windows(now Time, c *Cluster) (bySubject map[Subject][]float64, total []float64) {
	settings := c.policy.Scheduler.Fairshare
	length := max(1, Time(settings.Window))
	bySubject, total = map[Subject][]float64{}, make([]float64, settings.Depth)
	add := func(s Subject, w Window) {
		age := max(0, now/length-w.Start/length)
		if age >= Time(settings.Depth) || s.Name == "" {
			return
		}
		if bySubject[s] == nil {
			bySubject[s] = make([]float64, settings.Depth)
		}
		if bySubject[s][age] += w.Used; s.Kind == Queue { // every job has one queue
			total[age] += w.Used
		}
	}
	for s, record := range past {
		for _, w := range record.Windows {
			add(s, w)
		}
	}
	for run := range c.Runs() {
		for _, w := range c.windows(Outcome{Request: run.Request, Ended: now, Worked: run.worked(now)}) {
			for _, s := range run.subjects {
				add(s, w)
			}
		}
	}
	return bySubject, total
}

// Shares decays the windows.
func (past PastUsage) Shares(now Time, c *Cluster) Shares {
	decayed := func(windows []float64) (sum float64) {
		for age, used := range windows {
			sum += used * math.Pow(c.policy.Scheduler.Fairshare.Decay, float64(age))
		}
		return math.Round(sum*1e3) / 1e3
	}
	bySubject, total := past.Windows(now, c)
	shares := Shares{Used: make(map[Subject]float64, len(bySubject)), Total: decayed(total), at: now}
	for s, windows := range bySubject {
		shares.Used[s] = decayed(windows)
	}
	if c.policy.tree != nil {
		shares.rollUp(c.policy.tree)
	}
	return shares
}

// Refresh brings the shares up to date, if the policy has a use for them. They
// move slowly, and the more it costs to work them out the longer they are kept.
func (u *Usage) Refresh(now Time, c *Cluster) {
	if keep := Time(1 + (c.runs.Len()+len(u.Past))/1000); c.policy.shared && (u.Used == nil || now >= u.at+keep || now < u.at) {
		u.Shares = u.Past.Shares(now, c)
	}
}

// Percent is a subject's part of all usage.
func (u *Shares) Percent(s Subject) float64 {
	if u.Total == 0 {
		return 0
	}
	return 100 * u.Used[s] / u.Total
}

// deficit is how far a subject is below its share. It is negative above it.
// Below the top of the tree of accounts, it is scaled by the parent's part of the cluster.
func (u *Shares) deficit(f fairShare, relative bool) float64 {
	used, measured, scale := u.Percent(f.Subject), u.Total > 0, 1.0
	if f.node != nil {
		used, measured = u.percentOfParent(f.node)
		scale = f.node.parent.whole
	}
	if !measured {
		return 0
	}
	below := func(share float64) float64 {
		switch {
		case share == 0:
			return 0
		case relative:
			return 1 - used/share
		}
		return share - used
	}
	return scale * (below(f.Target) + max(0, below(f.Floor)) + min(0, below(f.Ceiling)))
}

// overCap reports a credential whose usage would pass its cap with this job.
func (s *pass) overCap(r *Request) (job.Reason, bool) {
	for _, f := range r.shares {
		if f.Cap == 0 || s.Usage.Used[f.Subject] == 0 { // or a first job on an unused cluster could never start
			continue
		}
		own := s.policy.shareRate(r) * r.seconds()
		if percent := 100 * (s.Usage.Used[f.Subject] + own) / (s.Usage.Total + own); percent > f.Cap {
			return job.Reason{Rule: job.RuleFairshareCap, Subject: f.String(), Used: percent, Limit: f.Cap}, true
		}
	}
	return job.Reason{}, false
}

// survey notes which costly features the configuration uses at all.
func (p *Policy) survey() {
	p.shared = p.tree != nil
	for s := range p.Subjects() {
		settings := p.Settings(s)
		p.shared = p.shared || settings.Fairshare != spec.Share{}
		p.capped = p.capped || settings.Fairshare.Cap > 0
		p.budgeted = p.budgeted || settings.Budget.Hours > 0
	}
}
