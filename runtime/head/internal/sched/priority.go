package sched

import (
	"math"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The components of a priority.
const (
	credentialPart = iota
	fairsharePart
	servicePart
	resourcePart
)

const (
	// maxPriority bounds a computed priority. System priorities lie above it.
	maxPriority = 1e9
	// shortestWalltime keeps the expansion factor of very short jobs within reason.
	shortestWalltime = 120
)

// term is a component or one of its factors.
type term struct {
	name        string
	weight, cap float64
}

func (t *term) of(value float64) float64 {
	if value > t.cap {
		value = t.cap
	}
	return t.weight * value
}

// component is a weighted, capped sum of weighted, capped factors.
type component struct {
	term
	factors []term
}

func (c *component) sum(values []float64) float64 {
	sum := 0.0
	for i := range c.factors {
		sum += c.factors[i].of(values[i])
	}
	return c.of(sum)
}

type formula [4]component

func newFormula(s spec.Scheduler) formula {
	t := func(name string, weight float64) term {
		if limit, capped := s.Caps[name]; capped {
			return term{name, weight, limit}
		}
		return term{name, weight, math.Inf(1)}
	}
	w := s.Weights
	jobWeight, _ := s.JobWeight()
	return formula{
		{t("credentials", w.Credentials), []term{
			t("user", w.User), t("group", w.Group), t("account", w.Account), t("queue", w.Queue), t("qos", w.QOS), t("job", jobWeight),
		}},
		{t("fairshare", w.Fairshare), []term{
			t("fairshareUser", w.FairshareUser), t("fairshareGroup", w.FairshareGroup), t("fairshareAccount", w.FairshareAccount),
			t("fairshareQueue", w.FairshareQueue), t("fairshareQOS", w.FairshareQOS),
		}},
		{t("service", w.Service), []term{t("queueTime", w.QueueTime), t("xfactor", w.XFactor)}},
		{t("resources", w.Resources), []term{
			t("nodes", w.Nodes), t("procs", w.Procs), t("gpus", w.GPUs), t("mem", w.Mem),
			t("walltime", w.Walltime), t("procSeconds", w.ProcSeconds), t("equivalents", w.Equivalents),
		}},
	}
}

// fairShare is a credential that has a claim on the cluster.
type fairShare struct {
	Subject
	spec.Share
	// node is set for an account of a tree, whose target, floor and ceiling are percentages of its parent.
	node *accountNode
}

func (p *Policy) shareOf(one *party) fairShare {
	f := fairShare{Subject: one.Subject, Share: one.Fairshare}
	if one.Kind != Account || p.tree == nil {
		return f
	}
	f.node = p.tree.byName[one.Name]
	if f.node != nil {
		f.Target = 100 * f.node.part
	}
	return f
}

func (p *Policy) readPriority(r *Request, all parties) {
	for kind := range kinds {
		r.priorities[kind] = float64(all.priority(kind))
	}
	for i := range all {
		if f := p.shareOf(&all[i]); f.Share != (spec.Share{}) {
			r.shares = append(r.shares, f)
		}
	}
	r.service = &p.formula[servicePart]
	if qos := p.QOS[r.Credentials[QOS]]; qos.QueueTimeWeight != 0 || qos.XFactorWeight != 0 {
		queueTime, xfactor := r.service.factors[0], r.service.factors[1]
		queueTime.weight += qos.QueueTimeWeight
		xfactor.weight += qos.XFactorWeight
		r.service = &component{r.service.term, []term{queueTime, xfactor}}
	}
	r.fixed = r.offset + p.formula[credentialPart].sum(r.priorities[:])
	if _, weighted := p.Scheduler.JobWeight(); !weighted {
		r.standing, r.own = r.fixed, int(r.priorities[kinds])
	}
	if p.Scheduler.Weights.Equivalents == 0 { // otherwise it depends on the size of the cluster
		values := r.size().resourceValues(0)
		r.fixed += p.formula[resourcePart].sum(values[:])
	}
}

func (z size) resourceValues(equivalents float64) [7]float64 {
	procs, seconds := float64(z.procs), z.walltime.planned()
	return [...]float64{float64(z.nodes), procs, float64(z.named.Get(resource.GPUs)), float64(z.mem >> 20), seconds, procs * seconds, equivalents}
}

// XFactor is how many times its own length the job would have taken if it started after that wait.
func (r *Request) XFactor(waited Time) float64 { return xfactor(waited, r.Walltime) }

func xfactor(waited, walltime Time) float64 {
	return (float64(waited) + walltime.planned()) / max(walltime.planned(), shortestWalltime)
}

// fairshareValues adds up the levels of the tree of accounts. Of several groups, the one with least left of its share counts.
func (s *pass) fairshareValues(r *Request) (values [kinds]float64) {
	anyGroup := false
	for _, f := range r.shares {
		if f.Target+f.Floor+f.Ceiling == 0 {
			continue
		}
		deficit := s.Usage.deficit(f, s.policy.Scheduler.Fairshare.Relative)
		if f.Kind == Group && anyGroup {
			values[Group] = min(values[Group], deficit)
		} else {
			values[f.Kind] += deficit
		}
		anyGroup = anyGroup || f.Kind == Group
	}
	return values
}

// unaged is the highest priority in a branch, without what waiting has added.
func (s *pass) unaged(b *branch) float64 {
	sum, f := b.fixed, &s.policy.formula
	if len(b.oldest.shares) > 0 {
		values := s.fairshareValues(b.oldest.Request)
		sum += f[fairsharePart].sum(values[:])
	}
	if s.policy.Scheduler.Weights.Equivalents == 0 {
		return sum
	}
	valuesOf := func(z size) [7]float64 { return z.resourceValues(s.Cluster.equivalents(z.load())) }
	resources, values, least := &f[resourcePart], valuesOf(b.most), valuesOf(b.least)
	for i := range values {
		if resources.weight*resources.factors[i].weight < 0 {
			values[i] = least[i]
		}
	}
	return sum + resources.sum(values[:])
}

func serviceValues(waited, walltime Time) [2]float64 {
	return [...]float64{float64(waited) / 60, xfactor(waited, walltime)}
}

func (s *pass) waited(j *Job) Time { return max(0, s.now-j.Since) }

// priority is the highest in a branch.
func (s *pass) priority(b *branch) float64 {
	j := b.oldest
	if j.system > 0 {
		return maxPriority + float64(j.system)
	}
	// The expansion factor rises with the walltime up to shortestWalltime, and falls from there.
	walltime := min(max(b.least.walltime, shortestWalltime), b.most.walltime)
	values := serviceValues(s.waited(j), walltime)
	return max(-maxPriority, min(maxPriority, s.unaged(b)+j.service.sum(values[:])))
}
