package state

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func (r *workflowRig) setRules(rules map[string]spec.Rule) {
	config := *r.Settings.Spec
	config.Rules = rules
	revise(r.State, &config)
	r.drain()
}

func (r *workflowRig) expectRule(rule string, err error) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), "rule "+rule+":") {
		r.Fatalf("got %v, want a refusal by rule %s", err, rule)
	}
}

func withWalltime(seconds resource.Duration) api.Alteration {
	return api.Alteration{Options: job.Options{Resources: resource.List{Walltime: seconds}}}
}

func TestAJobOlderThanARuleMayNotGetWorse(t *testing.T) {
	r := newWorkflowRig(t)
	running, waiting := r.submit(0), r.submit(0)
	r.must(r.alter(running, withWalltime(1000)))
	r.connect()
	r.drain()
	r.setRules(map[string]spec.Rule{"short": {Max: spec.JobAmounts{Walltime: new(resource.Duration(100))}}})

	r.must(r.alter(running, withWalltime(500)))
	r.expectRule("short", r.Alter(user("admin", access.Manager), running, new(withWalltime(600)), nil, nil))
	r.must(r.alter(waiting, api.Alteration{Options: job.Options{Name: "renamed"}}))
	r.expectRule("short", r.alter(waiting, withWalltime(500)))
}

func TestAnElementCountsAsPartOfItsArray(t *testing.T) {
	r := newWorkflowRig(t)
	r.setRules(map[string]spec.Rule{"sweeps": {Above: spec.JobAmounts{Elements: new(3)}, Forbid: []string{"walltime"}}})
	r.must(r.alter(r.submit(3).Element(1), withWalltime(60)))
	r.expectRule("sweeps", r.alter(r.submit(4).Element(1), withWalltime(60)))
}

func TestSettingsGoWithTheirRule(t *testing.T) {
	r := newWorkflowRig(t)
	r.setRules(map[string]spec.Rule{"last": {Set: spec.JobSettings{Priority: new(-9), Account: "free"}}})
	id := r.submit(0)
	r.setRules(nil)
	r.must(r.alter(id, api.Alteration{Options: job.Options{Priority: new(5)}}))
	if j := r.Job(id); *j.Priority != 5 || j.Account != "" || j.Ruling != nil {
		t.Errorf("priority %d, account %q, %+v", *j.Priority, j.Account, j.Ruling)
	}
}

func TestAHostThatLacksAGroupIsNoWayRoundItsRule(t *testing.T) {
	r := newWorkflowRig(t)
	r.setRules(map[string]spec.Rule{"students": {Whose: spec.Whose{Groups: []string{"students"}}, Forbid: []string{"walltime"}}})
	id := r.submit(0)
	r.SeeGroups("alice", "login", []string{"alice", "students"})
	r.expectRule("students", r.alter(id, withWalltime(60)))
}

// governed has fifty rules, of which each job meets most, and a tree of 1,000 accounts with a budget and a limit on each.
func governed(config *spec.Spec) {
	config.Accounts = map[string]spec.Account{}
	for i := range 1000 {
		a := spec.Account{Budget: spec.Budget{Hours: 1e9, Period: "month"}, Terms: spec.Terms{Limits: spec.Limits{Procs: 10_000}}}
		if i >= 10 {
			a.Parent = fmt.Sprint("a", i/10)
		}
		if i >= 100 {
			a.Groups = []string{fmt.Sprint("lab", i)}
		}
		config.Accounts[fmt.Sprint("a", i)] = a
	}
	config.Rules = map[string]spec.Rule{}
	for i := range 50 {
		selections := []spec.Rule{
			{},
			{Whose: spec.Whose{Queues: []string{"batch"}}},
			{Whose: spec.Whose{Accounts: []string{fmt.Sprint("a", 1+i/5%9)}}},
			{Whose: spec.Whose{Groups: []string{"users"}}, Except: spec.Whose{Users: []string{"admin"}}},
			{Asks: []string{"gpus"}},
		}
		r := selections[i%len(selections)]
		switch i % 4 {
		case 0:
			r.Require = []string{"account", "walltime"}
		case 1:
			r.Forbid = []string{"host", "exclusive"}
		case 2:
			r.Max = spec.JobAmounts{Walltime: new(resource.Duration(86400)), Procs: new(512)}
		case 3:
			r.MaxPer = map[string]spec.JobAmounts{"gpus": {Procs: new(8)}}
		}
		if i == 1 {
			r.Set.Priority = new(10)
		}
		config.Rules[fmt.Sprint("r", i)] = r
	}
}

// BenchmarkSubmissionUnderPolicy compares the processor time of a submission and its commit without and with
// rules and accounts. The two servers take turns, so that a busy machine weighs on both alike.
func BenchmarkSubmissionUnderPolicy(b *testing.B) {
	const turn = 100 // one job from each of so many users
	unstored := func(b *testing.B) *workflowRig { return newWorkflowRigOn(b, store.Memory{}, func([]store.Group) {}) }
	for name, c := range map[string]struct {
		newRig func(*testing.B) *workflowRig
		idle   int // processors that only a job over its limit fits, so that each submission needs a whole pass
	}{"committed": {onBolt, 0}, "committedWithPass": {onBolt, 2}, "decision": {unstored, 0}, "decisionWithPass": {unstored, 2}} {
		b.Run(name, func(b *testing.B) {
			rigs := [2]*workflowRig{c.newRig(b), c.newRig(b)}
			for i, r := range rigs {
				config := *r.Settings.Spec
				config.Nodes = map[string]spec.Node{"n1": {NP: spec.Slots(1024 + c.idle), Mem: resource.Bytes(1 << 41), GPUs: 128}}
				config.Users = map[string]spec.Party{"u100": {Terms: spec.Terms{Limits: spec.Limits{Jobs: 1}}}}
				if i == 1 {
					governed(&config)
				}
				revise(r.State, &config)
				r.connect()
				for range c.idle {
					r.submitAsMember(turn, 1)
				}
				for n := range 3 * turn { // these fill the node
					r.submitAsMember(n%turn, 4)
				}
			}
			var used [2]time.Duration
			for b.Loop() {
				for i, r := range rigs {
					before := r.processorTime()
					for n := range turn {
						r.submitAsMember(n, 4)
					}
					used[i] += r.processorTime() - before
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(used[0].Microseconds())/float64(b.N*turn), "plain-cpu-µs")
			b.ReportMetric(float64(used[1].Microseconds())/float64(b.N*turn), "governed-cpu-µs")
			b.ReportMetric(100*(used[1].Seconds()/used[0].Seconds()-1), "%-more")
		})
	}
}

func (r *workflowRig) submitAsMember(n, procs int) {
	c := user(fmt.Sprint("u", n), access.User)
	c.Groups = []account.Group{{Name: "users"}, {Name: fmt.Sprint("lab", 100+9*n%900)}}
	asked := resource.List{Nodes: resource.NodeSpec(fmt.Sprint("1:ppn=", procs)), GPUs: n % 2, Walltime: 3600, Mem: resource.Bytes(4 << 30)}
	sub := &api.Submission{Options: job.Options{Name: "job", Resources: asked}, WorkDir: "/home", Payload: job.Payload{Script: []byte("true\n")}}
	_, err := r.Submit(c, c.User, sub, nil)
	r.must(err)
	r.batch()
}
