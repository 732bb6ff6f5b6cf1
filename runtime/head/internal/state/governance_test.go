package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// campus is a server whose users do whatever comes to mind. Its configuration and the checks are in governance_site_test.go.
type campus struct {
	*workflowRig
	*rand.Rand
	rules []siteRule

	// own is what the users asked for, by job, array and altered element.
	own   map[job.ID]job.Options
	spent map[string]float64 // in hours of charge, by account
	story []string
	seen  map[string]int
}

func TestNoSequenceOfRequestsPassesARuleLimitOrBudget(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(*governanceSeeds) {
		c := &campus{
			workflowRig: newWorkflowRig(t), Rand: rand.New(rand.NewPCG(seed, 1)),
			own: map[job.ID]job.Options{}, spent: map[string]float64{}, seen: seen,
			story: []string{fmt.Sprint("seed ", seed)},
		}
		revise(c.State, c.configure())
		c.connect()
		for range 120 {
			oneOf(c.Rand, c.submitAny, c.submitAny, c.submitAny, c.alterAny, c.alterAny, c.alterAny, c.moveAny, c.moveAny, c.swapAny, c.upset, c.tick)()
			c.settle()
			c.checkRules()
			c.checkLimits()
		}
	}
	want := []string{"submit", "alter", "alter running", "alter element", "move", "swap", "routed later", "restart"}
	for _, r := range siteRules() {
		want = append(want, "rule "+r.name)
	}
	for _, l := range siteLimits() {
		want = append(want, "reached "+l.name)
	}
	for _, what := range append(want, "spent most of dept", "spent most of lab") {
		if seen[what] < 3 {
			t.Errorf("%q happened only %d times", what, seen[what])
		}
	}
}

func (c *campus) tell(format string, args ...any) {
	c.story = append(c.story, fmt.Sprintf(format, args...))
}

func (c *campus) fail(format string, args ...any) {
	c.Fatalf("%s\n%s", strings.Join(c.story, "\n"), fmt.Sprintf(format, args...))
}

// someOptions sets each option with about that chance in ten.
func (c *campus) someOptions(chance int) job.Options {
	maybe := func(choices ...string) []string {
		if c.IntN(10) < chance {
			return choices
		}
		return []string{""}
	}
	o := job.Options{Resources: someResources(c.Rand,
		maybe("nodes=1:ppn=2", "nodes=1:ppn=4:gpus=1", "nodes=1:ppn=2:gpus=2", "procs=3", "ncpus=6", "select=2:ncpus=1:ngpus=1", "nodes=1:fast"),
		maybe("", "", "gpus=1", "gres=gpu:a100:1", "gres=matlab", "software=matlab", "qos=high"),
		maybe("", "mem=2gb", "pmem=3gb", "mem=20gb"),
		maybe("walltime=600", "walltime=1200", "walltime=3600", "walltime=7200"))}
	o.Account = oneOf(c.Rand, maybe("lab", "lab", "other", "dept", "free", "typo")...)
	o.Group = oneOf(c.Rand, maybe("", "", "users", "chem")...)
	o.Extension = oneOf(c.Rand, maybe("", "", "", "QOS:high", "GRES:matlab", "NACCESSPOLICY:SINGLEJOB")...)
	o.Scheduling = pbs.ParseExtension(o.Extension)
	if c.IntN(20) < chance {
		o.Priority = new(oneOf(c.Rand, 0, -5, 500))
	}
	if c.IntN(20) < chance {
		o.NoRerun = new(c.IntN(2) == 0)
	}
	o.Exclusive = c.IntN(150) < chance
	return o
}

func describeOptions(o job.Options) string {
	text := fmt.Sprintf("-q %q -A %q group=%q x=%q exclusive=%t rerunnable=%t", o.Queue, o.Account, o.Group, o.Extension, o.Exclusive, o.Rerunnable())
	if o.Priority != nil {
		text += fmt.Sprint(" -p ", *o.Priority)
	}
	for name, value := range o.Resources.All() {
		text += " " + name + "=" + value
	}
	return text
}

func (c *campus) submitAny() {
	owner := member(oneOf(c.Rand, "alice", "bob", "carol"))
	sub := &api.Submission{Options: c.someOptions(7), WorkDir: "/", Hold: c.IntN(6) == 0}
	sub.Name = "job"
	sub.Queue = oneOf(c.Rand, campusQueues...)
	switch c.IntN(8) {
	case 0:
		sub.Interactive = true
	case 1, 2:
		sub.Indices = idset.Range(1, oneOf(c.Rand, 2, 4))
	}
	id, err := c.Submit(owner, owner.User, sub, nil)
	if err == nil {
		c.own[id] = sub.Options
		c.seen["submit"]++
		c.tell("%s submits %s: %s", owner.Name, id, describeOptions(sub.Options))
	}
}

// live lists the unfinished jobs, arrays and elements that have a record.
func (c *campus) live() (jobs []*job.Job) {
	for j := range c.snapshot().ScanJobs() {
		if j.Phase != job.Complete {
			jobs = append(jobs, c.Job(j.ID))
		}
	}
	return jobs
}

// anyJob may also be an element without a record. It is nil if there is none.
func (c *campus) anyJob() *job.Job {
	jobs := c.live()
	if jobs == nil {
		return nil
	}
	j := oneOf(c.Rand, jobs...)
	if j.Array != nil && c.IntN(2) == 0 {
		return c.Job(j.ID.Element(1 + c.IntN(2)))
	}
	return j
}

func (c *campus) ownOf(id job.ID) job.Options {
	if own, altered := c.own[id]; altered {
		return own
	}
	return c.own[id.Array()]
}

func (c *campus) alterAny() { c.change("alter", c.someOptions(2)) }

func (c *campus) moveAny() {
	o := c.someOptions(c.IntN(2))
	o.Queue = oneOf(c.Rand, campusQueues...)
	c.change("move", o)
}

func (c *campus) change(what string, o job.Options) {
	j := c.anyJob()
	if j == nil {
		return
	}
	_, isElement := j.ID.Index()
	if what == "alter" && j.Phase == job.Active {
		what = "alter running"
	} else if what == "alter" && isElement {
		what = "alter element"
	}
	// A whole array's change passes over the elements that run.
	after := map[job.ID]job.Options{j.ID: o.Over(c.ownOf(j.ID))}
	for _, e := range c.live() {
		switch {
		case j.Array == nil || e.Array != nil || e.ID.Array() != j.ID:
		case e.Phase == job.Waiting:
			after[e.ID] = o.Over(c.ownOf(e.ID))
		default:
			after[e.ID] = c.ownOf(e.ID)
		}
	}
	owner := member(j.Owner)
	if c.Alter(owner, j.ID, &api.Alteration{Options: o}, owner.GroupNames(), nil) == nil {
		maps.Copy(c.own, after)
		c.seen[what]++
		c.tell("%s %s: %s", what, j.ID, describeOptions(o))
	}
}

func (c *campus) swapAny() {
	a, b := c.anyJob(), c.anyJob()
	if a == nil || b == nil {
		return
	}
	groups := [2][]string{member(a.Owner).GroupNames(), member(b.Owner).GroupNames()}
	if c.Swap(user("admin", access.Manager), [2]job.ID{a.ID, b.ID}, groups) == nil {
		c.own[a.ID] = c.ownOf(a.ID)
		c.own[b.ID] = c.ownOf(b.ID)
		c.seen["swap"]++
		c.tell("swap %s and %s", a.ID, b.ID)
	}
}

// upset does something that no rule or limit is about. Its refusal is of no interest.
func (c *campus) upset() {
	j := c.anyJob()
	if j == nil {
		return
	}
	switch c.IntN(6) {
	case 0:
		c.tell("restart")
		c.restart()
		c.connect()
		c.seen["restart"]++
	case 1:
		c.tell("rerun %s: %v", j.ID, c.Rerun(user("admin", access.Manager), j.ID))
	case 2, 3:
		c.tell("delete %s: %v", j.ID, c.Delete(member(j.Owner), j.ID, api.Deletion{}))
	default:
		c.tell("release %s: %v", j.ID, c.Release(member(j.Owner), j.ID, api.HoldChange{Holds: job.UserHold}))
	}
}

// step divides every walltime.
const step = 10 * time.Minute

// tick lets the running jobs use their processors and GPUs for a while.
func (c *campus) tick() {
	for _, j := range c.live() {
		if j.Phase == job.Active {
			for _, account := range campusLineage[j.Account] {
				c.spent[account] += step.Hours() * rateOf(j)
			}
		}
	}
	c.clock = c.clock.Add(step)
	c.Advance(c.clock)
	c.Beat("n1", link.Beat{})
	c.tell("%s pass", step)
}

// settle plays the node: it ends the jobs whose time is up, or that the server stops.
func (c *campus) settle() {
	for ended := true; ended; {
		c.drain()
		ended = false
		for _, j := range c.live() {
			if j.Phase != job.Active {
				continue
			}
			if _, isElement := j.ID.Index(); isElement {
				c.own[j.ID] = c.ownOf(j.ID)
			}
			if slices.ContainsFunc(j.Events, func(e job.Event) bool { return e.Kind == job.EventRouted }) {
				c.seen["routed later"]++
			}
			ran := c.clock.Sub(j.Attempt.Started)
			if j.Attempt.Stop == nil && ran < j.Resources.Walltime.Std() {
				continue
			}
			result := &job.Result{Cause: job.ScriptEnded, Time: c.clock}
			if j.Attempt.Stop != nil {
				result.Cause = job.Stopped
			}
			c.Progress("n1", link.Progress{Key: keyOf(j), Stage: job.Finished, Result: result, Usage: job.Usage{Wall: ran}})
			ended = true
		}
	}
}
