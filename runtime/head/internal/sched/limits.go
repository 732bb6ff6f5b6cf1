package sched

import (
	"cmp"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// amounts has a number for each measure. As a limit, zero is none.
type amounts [len(measures)]float64

var measures = [...]job.Measure{
	job.MeasureJobs, job.MeasureProcs, job.MeasureNodes, job.MeasureGPUs, job.MeasureMem, job.MeasureWalltime, job.MeasureProcHours,
}

// Places in amounts. Processor-hours are kept as seconds, so that sums stay exact.
const (
	ofJobs        = 0
	ofNodes       = 2
	ofWalltime    = 5
	ofProcSeconds = 6
)

func limitsOf(l spec.Limits) amounts {
	return amounts{float64(l.Jobs), float64(l.Procs), float64(l.Nodes), float64(l.GPUs), float64(l.Mem.Bytes()), float64(l.Walltime), l.ProcHours * 3600}
}

// amounts is what the job counts for when it spans that many nodes.
func (r *Request) amounts(nodes int) amounts {
	return amounts{1, float64(r.Procs), float64(nodes), float64(r.GPUs), float64(r.Mem), r.seconds(), float64(r.Procs) * r.seconds()}
}

// scope is the jobs that a limit covers: a subject's, or one member's among those.
type scope struct{ subject, member Subject }

func (s scope) String() string {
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
}

// tallies are sums by scope, kept only for scopes that have a rule.
type tallies map[scope]amounts

func (t tallies) add(rules []rule, a amounts, sign float64) {
	for i := range rules {
		sum := t[rules[i].scope]
		for m := range sum {
			sum[m] += sign * a[m]
		}
		if t[rules[i].scope] = sum; sum[ofJobs] == 0 {
			delete(t, rules[i].scope)
		}
	}
}

func (p *Policy) readRules(r *Request, settings *[kinds]Settings) {
	subject := func(k Kind) Subject { return Subject{k, r.Credentials[k]} }
	add := func(l rule) {
		if l != (rule{scope: l.scope}) {
			r.rules = append(r.rules, l)
		}
	}
	queue, qos := p.Queues[r.Credentials[Queue]], p.QOS[r.Credentials[QOS]]
	for kind := range kinds {
		s := &settings[kind]
		l := rule{scope: scope{subject: subject(kind)}, budget: s.Budget}
		if !qos.Exempt || kind >= Queue {
			l.hard, l.soft, l.eligible = limitsOf(s.Limits), limitsOf(s.SoftLimits), limitsOf(s.Eligible)
		}
		if kind == Queue {
			l.hard = withJobs(l.hard, queue.MaxRunning)
		}
		add(l)
	}
	add(rule{scope: scope{subject(Queue), subject(User)}, hard: withJobs(limitsOf(queue.UserLimits), queue.MaxUserRun)})
	add(rule{scope: scope{subject(Queue), subject(Group)}, hard: withJobs(amounts{}, queue.MaxGroupRun)})
	add(rule{scope: scope{subject(QOS), subject(User)}, hard: limitsOf(qos.UserLimits)})
}

// Tighter is the lower of two limits, of which zero is none.
func Tighter(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// withJobs is the limits with one more bound on the number of jobs.
func withJobs(limits amounts, jobs int) amounts {
	limits[ofJobs] = float64(Tighter(int(limits[ofJobs]), jobs))
	return limits
}

// exceeds is the first limit that asked would pass on top of used and planned.
func exceeds(limits, asked, used, planned *amounts) (measure int, over bool) {
	for m, limit := range limits {
		if limit > 0 && asked[m] > 0 && used[m]+planned[m]+asked[m] > limit {
			return m, true
		}
	}
	return 0, false
}

// breach is a limit that a job would pass. The zero value is none.
type breach struct {
	kind                        job.Rule
	rule                        *rule
	measure                     int
	asked, used, planned, limit float64
}

func (l *rule) check(kind job.Rule, limits, asked, used, planned *amounts) breach {
	m, over := exceeds(limits, asked, used, planned)
	if !over {
		return breach{}
	}
	return breach{kind, l, m, asked[m], used[m], planned[m], limits[m]}
}

// checkBudget counts what running jobs have reserved as spent.
func (l *rule) checkBudget(spent float64, asked, used, planned amounts) breach {
	used[ofProcSeconds] += spent
	return l.check(job.RuleBudget, &amounts{ofProcSeconds: l.budget.Hours * 3600}, &asked, &used, &planned)
}

func (b breach) reason() job.Reason {
	unit := 1.0
	if b.measure == ofProcSeconds {
		unit = 3600
	}
	return job.Reason{
		Rule: b.kind, Subject: b.rule.String(), Measure: measures[b.measure],
		Asked: b.asked / unit, Used: b.used / unit, Planned: b.planned / unit, Limit: b.limit / unit,
	}
}

// beyondLimits names a limit that the job passes all by itself.
func (r *Request) beyondLimits() error {
	asked, none := r.amounts(r.Nodes), amounts{}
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
				return fmt.Errorf("%s has a %s of %s: %w", why.Subject, kind, why.Measure.Of(why.Limit), errNoWalltime)
			}
			return fmt.Errorf("%s has a %s of %s, and the job alone asks for %s", why.Subject, kind, why.Measure.Of(why.Limit), why.Measure.Of(why.Asked))
		}
	}
	return nil
}

// overLimit is the first rule that keeps a job of that many nodes from starting.
// Jobs that hold a reservation count, or a later job could take their allowance and so delay them.
func (s *pass) overLimit(r *Request, nodes int) breach {
	if len(r.rules) == 0 {
		return breach{}
	}
	asked, soft := r.amounts(nodes), breach{}
	for i := range r.rules {
		l := &r.rules[i]
		used, planned := s.Cluster.running[l.scope], s.reserved[l.scope]
		for m, n := range s.started[l.scope] {
			used[m] += n
		}
		if b := l.check(job.RuleHardLimit, &l.hard, &asked, &used, &planned); b.rule != nil {
			return b
		}
		if l.budget.Hours > 0 {
			if b := l.checkBudget(s.Usage.Ledger.Spent(s.policy, l.subject.Name, s.now), asked, used, planned); b.rule != nil {
				return b
			}
		}
		if b := l.check(job.RuleSoftLimit, &l.soft, &asked, &used, &planned); b.rule != nil && (soft.rule == nil || b.planned > 0) {
			soft = b
		}
	}
	return soft
}
