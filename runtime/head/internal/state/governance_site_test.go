package state

import (
	"cmp"
	"flag"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var governanceSeeds = flag.Int("governance-seeds", 100, "the seeds of TestNoSequenceOfRequestsPassesARuleLimitOrBudget")

var (
	campusQueues  = []string{"batch", "gpu", "scavenge", "route"}
	campusGroups  = map[string][]string{"alice": {"users", "chem"}, "bob": {"users", "chem", "students"}, "carol": {"users"}}
	campusLineage = map[string][]string{"lab": {"lab", "dept"}, "other": {"other", "dept"}, "dept": {"dept"}, "free": {"free"}}
	campusBudgets = map[string]float64{"dept": 14, "lab": 9}
)

func member(name string) access.Caller {
	c := user(name, access.User)
	c.Groups = nil
	for _, group := range campusGroups[name] {
		c.Groups = append(c.Groups, account.Group{Name: group})
	}
	return c
}

func inGroup(j *job.Job, group string) bool { return slices.Contains(campusGroups[j.Owner], group) }

func within(j *job.Job, account string) bool {
	return slices.Contains(campusLineage[j.Account], account)
}

func shapeOf(j *job.Job) resource.Shape {
	shape, _ := j.Resources.Shape() // it was admitted
	return shape
}

func gpusOf(j *job.Job) int {
	shape, _ := j.Scheduling.Over(j.Resources).Shape()
	if j.Scheduling.Gres != "" && strings.HasPrefix(j.Asked.Gres, "gpu:") {
		shape = shapeOf(j) // the two lists add up
	}
	return shape.GPUs()
}

func rateOf(j *job.Job) float64 { return float64(shapeOf(j).Procs() + 4*gpusOf(j)) }

func priorityOf(o job.Options) int { return *cmp.Or(o.Priority, new(0)) }

// siteRule is a rule, and the same said in code. own is what the job's owner asked for.
type siteRule struct {
	name    string
	rule    spec.Rule
	selects func(j *job.Job) bool
	holds   func(j *job.Job, own job.Options) bool
}

func siteRules() []siteRule {
	in := func(queue string) spec.Whose { return spec.Whose{Queues: []string{queue}} }
	isIn := func(queue string) func(*job.Job) bool { return func(j *job.Job) bool { return j.Queue == queue } }
	return []siteRule{
		{
			"billing", spec.Rule{Whose: in("gpu"), Require: []string{"account", "walltime"}}, isIn("gpu"),
			func(j *job.Job, own job.Options) bool {
				return j.Account != "" && (own.Resources.Walltime > 0 || j.Ruling.Sets("walltime"))
			},
		},
		{
			"no-gpus", spec.Rule{Whose: in("batch"), Forbid: []string{"gpus", "exclusive"}}, isIn("batch"),
			func(j *job.Job, _ job.Options) bool {
				return gpusOf(j) == 0 && !j.Exclusive && j.Scheduling.NodeAccess == ""
			},
		},
		{
			"ratio", spec.Rule{MaxPer: map[string]spec.JobAmounts{"gpus": {Procs: new(2)}}},
			func(j *job.Job) bool { return gpusOf(j) > 0 },
			func(j *job.Job, _ job.Options) bool { return shapeOf(j).Procs() <= 2*gpusOf(j) },
		},
		{
			"students", spec.Rule{Whose: spec.Whose{Groups: []string{"students"}}, Forbid: []string{"matlab"}, Max: spec.JobAmounts{Priority: new(0), Elements: new(2)}},
			func(j *job.Job) bool { return inGroup(j, "students") },
			func(j *job.Job, _ job.Options) bool {
				licences := j.Resources.Gres + j.Resources.Software + j.Scheduling.Gres
				return !strings.Contains(licences, "matlab") && priorityOf(j.Options) <= 0 && (j.Array == nil || j.Array.Indices.Len() <= 2)
			},
		},
		{
			"department", spec.Rule{Whose: spec.Whose{Accounts: []string{"dept"}}, Except: spec.Whose{Users: []string{"carol"}}, Min: spec.JobAmounts{Walltime: new(resource.Duration(1200))}},
			func(j *job.Job) bool { return within(j, "dept") && j.Owner != "carol" },
			func(j *job.Job, _ job.Options) bool { return j.Resources.Walltime >= 1200 },
		},
		{
			"interactive", spec.Rule{Interactive: new(true), Max: spec.JobAmounts{ProcHours: new(1.0)}},
			func(j *job.Job) bool { return j.Interactive },
			func(j *job.Job, _ job.Options) bool { return shapeOf(j).Procs()*int(j.Resources.Walltime) <= 3600 },
		},
		{
			"scavenge", spec.Rule{Whose: in("scavenge"), Set: spec.JobSettings{Account: "free", Priority: new(-100), Rerunnable: new(true)}}, isIn("scavenge"),
			func(j *job.Job, _ job.Options) bool {
				return j.Account == "free" && priorityOf(j.Options) == -100 && (j.Rerunnable() || j.Interactive)
			},
		},
		{
			// It selects by what the rule above sets, and comes before it by name.
			"free-is-low", spec.Rule{Whose: spec.Whose{Accounts: []string{"free"}}, Set: spec.JobSettings{QOS: "low"}},
			func(j *job.Job) bool { return j.Account == "free" },
			func(j *job.Job, _ job.Options) bool { return j.QOS == "low" },
		},
		{
			"clamp", spec.Rule{Whose: spec.Whose{QOS: []string{"low", "high"}}, Above: spec.JobAmounts{Walltime: new(resource.Duration(1200))}, Set: spec.JobSettings{Walltime: 1200}},
			func(j *job.Job) bool { return j.QOS != "" },
			func(j *job.Job, _ job.Options) bool { return j.Resources.Walltime <= 1200 },
		},
		{
			"fast", spec.Rule{Asks: []string{"fast"}, Set: spec.JobSettings{PMem: resource.Bytes(1 << 30)}},
			func(j *job.Job) bool { return strings.Contains(string(j.Resources.Nodes), "fast") },
			func(j *job.Job, _ job.Options) bool { return shapeOf(j).Mem() == int64(shapeOf(j).Procs())<<30 },
		},
	}
}

// siteLimit is a limit of the configuration, said in code. of is what a running job counts for.
type siteLimit struct {
	name  string
	limit int
	of    func(j *job.Job) int
}

func siteLimits() []siteLimit {
	when := func(counts bool, n int) int {
		if counts {
			return n
		}
		return 0
	}
	return []siteLimit{
		{"the GPUs of chem", 2, func(j *job.Job) int { return when(inGroup(j, "chem"), j.Attempt.Parts[0].GPUs.Len()) }},
		{"the processors of dept", 8, func(j *job.Job) int { return when(within(j, "dept"), j.Attempt.Procs()) }},
		{"the jobs of lab", 2, func(j *job.Job) int { return when(within(j, "lab"), 1) }},
		{"the jobs of carol", 3, func(j *job.Job) int { return when(j.Owner == "carol", 1) }},
		{"the jobs of QOS low", 2, func(j *job.Job) int { return when(j.QOS == "low", 1) }},
		{"the jobs of bob in batch", 1, func(j *job.Job) int { return when(j.Owner == "bob" && j.Queue == "batch", 1) }},
	}
}

// configure chooses most of the rules.
func (c *campus) configure() *spec.Spec {
	config := modelCluster("n1")
	config.Server.NodeDownAfter = 1 << 20
	config.Server.Default.Walltime = 1200
	config.Nodes["n1"] = spec.Node{NP: 32, Mem: resource.Bytes(256 << 30), GPUs: 8, GPUType: []string{"a100"}, Properties: []string{"fast"}}
	config.Queues = map[string]spec.Queue{
		"batch":    {Enabled: true, Started: true, MaxQueuable: 4, MaxUserRun: 1, Max: resource.List{Walltime: 3600, Mem: resource.Bytes(8 << 30)}},
		"gpu":      {Enabled: true, Started: true, Default: resource.List{GPUs: c.IntN(2)}},
		"scavenge": {Enabled: true, Started: true},
		"route":    {Enabled: true, Started: true, Route: []string{"batch", "gpu"}, Default: resource.List{Walltime: 2400}},
	}
	limited := func(l spec.Limits) spec.Terms { return spec.Terms{Limits: l} }
	budget := func(name string) spec.Budget { return spec.Budget{Hours: campusBudgets[name], Period: "once"} }
	config.Gres = map[string]int{"matlab": 4}
	config.Scheduler.Charge = &spec.Prices{Proc: 1, GPU: 4}
	config.QOS = map[string]spec.QOS{"high": {Priority: 1000}, "low": {Terms: limited(spec.Limits{Jobs: 2})}}
	config.Users = map[string]spec.Party{
		spec.Each: {Grants: spec.Grants{AllowQOS: []string{"high", "low"}}},
		"carol":   {Terms: limited(spec.Limits{Jobs: 3})},
	}
	config.Groups = map[string]spec.Party{"chem": {Terms: limited(spec.Limits{GPUs: 2})}}
	config.Accounts = map[string]spec.Account{
		"dept":  {Budget: budget("dept"), Terms: limited(spec.Limits{Procs: 8})},
		"lab":   {Parent: "dept", Groups: []string{"chem"}, Budget: budget("lab"), Terms: limited(spec.Limits{Jobs: 2})},
		"other": {Parent: "dept"},
		"free":  {},
	}
	config.Rules = map[string]spec.Rule{}
	for _, r := range siteRules() {
		if c.IntN(4) > 0 {
			c.rules = append(c.rules, r)
			config.Rules[r.name] = r.rule
			c.tell("rule %s", r.name)
		}
	}
	return config
}

func (c *campus) checkRules() {
	for _, j := range c.live() {
		if j.Queue == "route" {
			continue
		}
		own := c.ownOf(j.ID)
		for _, r := range c.rules {
			if !r.selects(j) {
				continue
			}
			c.seen["rule "+r.name]++
			if !r.holds(j, own) {
				c.fail("%s breaks rule %s: %s, QOS %q, %+v", j.ID, r.name, describeOptions(j.Options), j.QOS, j.Ruling)
			}
		}
		keepsFavours := j.Account == "free" && own.Account != "free" || priorityOf(j.Options) != priorityOf(own)
		if j.Queue != "scavenge" && keepsFavours {
			c.fail("%s has what only a rule of another queue gives: %s", j.ID, describeOptions(j.Options))
		}
		if j.Account == "typo" || j.Account == "lab" && !inGroup(j, "chem") || j.Account == "" && inGroup(j, "chem") {
			c.fail("%s of %s has account %q", j.ID, j.Owner, j.Account)
		}
		if mem := shapeOf(j).Mem(); j.Queue == "batch" && (j.Resources.Walltime > 3600 || mem == 0 || mem > 8<<30) {
			c.fail("%s passes a maximum of its queue: %s", j.ID, describeOptions(j.Options))
		}
	}
}

func (c *campus) checkLimits() {
	jobs := c.live()
	for _, l := range siteLimits() {
		sum := 0
		for _, j := range jobs {
			if j.Phase == job.Active {
				sum += l.of(j)
			}
		}
		if sum > l.limit {
			c.fail("%s are %d, and the limit is %d", l.name, sum, l.limit)
		}
		if sum == l.limit {
			c.seen["reached "+l.name]++
		}
	}
	queued := 0
	for _, j := range jobs {
		if j.Queue == "batch" {
			queued += j.Size()
		}
	}
	if queued > 4 {
		c.fail("queue batch holds %d jobs", queued)
	}
	for name, hours := range campusBudgets {
		if c.spent[name] > hours+1e-9 {
			c.fail("account %s has spent %g of %g hours", name, c.spent[name], hours)
		}
		if c.spent[name] > 0.8*hours {
			c.seen["spent most of "+name]++
		}
	}
}
