package sched

import (
	"cmp"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// amounts has a number for each measure and each named resource. As a limit, zero is none.
type amounts struct {
	fixed [len(measures)]float64
	named resource.Amounts
}

var measures = [...]job.Measure{job.MeasureJobs, job.MeasureProcs, job.MeasureNodes, job.MeasureMem, job.MeasureWalltime, job.MeasureProcHours, job.MeasureCharge}

// Places in amounts.fixed. Processor-hours are kept as seconds, so that sums stay exact.
const (
	ofJobs = iota
	ofProcs
	ofNodes
	ofMem
	ofWalltime
	ofProcSeconds
	ofCharge
)

func limitsOf(l spec.Limits) amounts {
	return amounts{named: l.Amounts(), fixed: [...]float64{
		ofJobs: float64(l.Jobs), ofProcs: float64(l.Procs), ofNodes: float64(l.Nodes), ofMem: float64(l.Mem.Bytes()),
		ofWalltime: float64(l.Walltime), ofProcSeconds: l.ProcHours * 3600, ofCharge: 0,
	}}
}

// amounts is what the job counts for when it spans that many nodes.
func (r *Request) amounts(nodes int) amounts {
	a := amounts{named: r.Named, fixed: [...]float64{
		ofJobs: 1, ofProcs: float64(r.Procs), ofNodes: float64(nodes), ofMem: float64(r.Mem),
		ofWalltime: r.seconds(), ofProcSeconds: float64(r.Procs) * r.seconds(), ofCharge: r.reserves(nodes),
	}}
	if nodes != r.Nodes {
		a.named = a.named.Plus(r.eachNode.Times(nodes - r.Nodes))
	}
	return a
}

func (a *amounts) add(b *amounts, sign int) {
	for m := range a.fixed {
		a.fixed[m] += float64(sign) * b.fixed[m]
	}
	a.named = a.named.Plus(b.named.Times(sign))
}

// scope is the jobs that a limit covers: a subject's, or one member's among those.
type scope struct{ subject, member Subject }

// wholeCluster covers every job.
var wholeCluster = scope{subject: Subject{Queue, spec.Each}}

func (s scope) String() string {
	if s == wholeCluster {
		return "the cluster"
	}
	if s.member.Name == "" {
		return s.subject.String()
	}
	return s.member.String() + " in " + s.subject.String()
}

// rule is the limits on one scope.
type rule struct {
	scope
	hard, soft, eligible amounts
	budget               spec.Budget
	priced               bool // the budget is not in plain processor-hours
}

// tallies are sums by scope, kept only for scopes that have a rule.
type tallies map[scope]amounts

func (t tallies) add(rules []rule, a amounts, sign int) {
	for i := range rules {
		l := &rules[i]
		sum := t[l.scope]
		sum.add(&a, sign)
		if sum.fixed[ofJobs] == 0 {
			delete(t, l.scope)
		} else {
			t[l.scope] = sum
		}
	}
}

func (p *Policy) readRules(r *Request, all parties) {
	subject := func(k Kind) Subject { return Subject{k, r.Credentials[k]} }
	add := func(l rule) {
		if l != (rule{scope: l.scope}) {
			l.priced = r.price.priced
			r.rules = append(r.rules, l)
		}
	}
	queue, qos := p.Queues[r.Credentials[Queue]], p.QOS[r.Credentials[QOS]]
	for i := range all {
		s := &all[i]
		l := rule{scope: scope{subject: s.Subject}, budget: s.Budget}
		if !qos.Exempt || s.Kind >= Queue {
			l.hard, l.soft, l.eligible = limitsOf(s.Limits), limitsOf(s.SoftLimits), limitsOf(s.Eligible)
		}
		if s.Kind == Queue {
			l.hard = withJobs(l.hard, queue.MaxRunning)
		}
		add(l)
	}
	add(rule{scope: scope{subject(Queue), subject(User)}, hard: withJobs(limitsOf(queue.UserLimits), queue.MaxUserRun)})
	for _, s := range r.subjects {
		if s.Kind == Group {
			add(rule{scope: scope{subject(Queue), s}, hard: withJobs(amounts{}, queue.MaxGroupRun)})
		}
	}
	add(rule{scope: scope{subject(QOS), subject(User)}, hard: limitsOf(qos.UserLimits)})
	add(rule{scope: wholeCluster, hard: limitsOf(p.Limits)})
}

// Tighter is the lower of two limits, of which zero is none.
func Tighter(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// withJobs is the limits with one more bound on the number of jobs.
func withJobs(limits amounts, jobs int) amounts {
	limits.fixed[ofJobs] = float64(Tighter(int(limits.fixed[ofJobs]), jobs))
	return limits
}

// breach is a limit that a job would pass. The zero value is none.
type breach struct {
	kind job.Rule
	rule *rule
	// named is the limit if it is on a named resource. Otherwise measure says what it is on.
	named                       resource.Amount
	measure                     int
	asked, used, planned, limit float64
}

// check finds the first limit that asked would pass on top of used and planned.
func (l *rule) check(kind job.Rule, limits, asked, used, planned *amounts) breach {
	for m, limit := range &limits.fixed {
		if limit > 0 && asked.fixed[m] > 0 && used.fixed[m]+planned.fixed[m]+asked.fixed[m] > limit {
			return breach{kind: kind, rule: l, measure: m, asked: asked.fixed[m], used: used.fixed[m], planned: planned.fixed[m], limit: limit}
		}
	}
	for limit := range limits.named.All() {
		of := func(a *amounts) float64 { return float64(a.named.Get(limit.Name)) }
		if of(asked) > 0 && of(used)+of(planned)+of(asked) > float64(limit.Value) {
			return breach{kind: kind, rule: l, named: limit, asked: of(asked), used: of(used), planned: of(planned), limit: float64(limit.Value)}
		}
	}
	return breach{}
}

// checkBudget counts what running jobs have reserved as spent.
func (l *rule) checkBudget(spent float64, asked, used, planned amounts) breach {
	var budget amounts
	budget.fixed[ofCharge] = l.budget.Hours * 3600
	used.fixed[ofCharge] += spent
	return l.check(job.RuleBudget, &budget, &asked, &used, &planned)
}

func (b breach) reason() job.Reason {
	unit := 1.0
	if b.measure == ofCharge && !b.rule.priced {
		b.measure = ofProcSeconds
	}
	if b.measure >= ofProcSeconds {
		unit = 3600
	}
	why := job.Reason{
		Rule: b.kind, Subject: b.rule.String(), Measure: measures[b.measure],
		Asked: b.asked / unit, Used: b.used / unit, Planned: b.planned / unit, Limit: b.limit / unit,
	}
	if b.named.Name != "" {
		return measuring(why, b.named)
	}
	return why
}

// beyondLimits names a limit that the job passes all by itself.
func (r *Request) beyondLimits(asked amounts) error {
	var none amounts
	for i := range r.rules {
		l := &r.rules[i]
		for _, b := range []breach{
			l.check(job.RuleHardLimit, &l.hard, &asked, &none, &none),
			l.check(job.RuleEligibleLimit, &l.eligible, &asked, &none, &none),
			l.checkBudget(0, asked, none, none),
		} {
			if b.rule == nil {
				continue
			}
			why, kind := b.reason(), "limit"
			if b.kind == job.RuleBudget {
				kind = "budget"
			}
			if b.measure >= ofWalltime && r.Walltime == Unknown {
				return fmt.Errorf("%s has a %s of %s: %w", why.Subject, kind, why.Of(why.Limit), errNoWalltime)
			}
			return fmt.Errorf("%s has a %s of %s, and the job alone asks for %s", why.Subject, kind, why.Of(why.Limit), why.Of(why.Asked))
		}
	}
	return nil
}

// overLimit is the first rule that keeps a job from starting, wherever it is placed.
func (s *pass) overLimit(r *Request) breach {
	if len(r.rules) == 0 {
		return breach{}
	}
	return s.firstBreach(r, s.Cluster.leastAmounts(r))
}

// overLimitOn is the first rule that keeps a job from starting on the portions.
func (s *pass) overLimitOn(r *Request, portions []portion) breach {
	if len(r.rules) == 0 {
		return breach{}
	}
	return s.firstBreach(r, s.Cluster.amountsOn(r, s.policy.shares(portions)))
}

// firstBreach counts the jobs that hold a reservation, or a later job could take their allowance and so delay them.
func (s *pass) firstBreach(r *Request, asked amounts) breach {
	var soft breach
	for i := range r.rules {
		l := &r.rules[i]
		used, planned := s.Cluster.running[l.scope], s.reserved[l.scope]
		if started, some := s.started[l.scope]; some {
			used.add(&started, 1)
		}
		if b := l.check(job.RuleHardLimit, &l.hard, &asked, &used, &planned); b.rule != nil {
			return b
		}
		if l.budget.Hours > 0 {
			if b := l.checkBudget(s.Usage.Past.Spent(s.policy, l.subject.Name, s.now), asked, used, planned); b.rule != nil {
				return b
			}
		}
		if b := l.check(job.RuleSoftLimit, &l.soft, &asked, &used, &planned); b.rule != nil && (soft.rule == nil || b.planned > 0) {
			soft = b
		}
	}
	return soft
}
