package state

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// maxProperties bounds the node properties that are counted apart, and so the size of a sample.
const maxProperties = 32

// Census is the whole cluster counted at one moment, and its jobs in showq's sub-queues.
// Taking one visits every job, so it is meant to be shared.
type Census struct {
	*View
	Time   time.Time
	Paused string // why

	// Active and Blocked are by id, Eligible in the scheduler's order, and Finished the newest first.
	Active, Eligible, Blocked, Finished []Counted

	All        *Tally
	Queues     map[string]*Tally
	Properties map[string]*Tally
	// Waiting counts jobs by what keeps them waiting.
	Waiting map[job.Rule]int
}

// Counted is a record with the number of jobs that it stands for, and what keeps them waiting.
type Counted struct {
	*packed.Job
	Count int
	Rule  job.Rule
}

// Tally is the counts of a cluster, a queue or a node property. A property's jobs are
// those that run on a node with it, and those that wait and ask for it.
type Tally struct {
	Procs, Nodes, GPUs        Stock
	Active, Eligible, Blocked int
	// Oldest is when the longest-waiting eligible job began to wait.
	Oldest time.Time
}

// Stock is an amount of one resource. Out is what is unused on nodes that take no jobs.
type Stock struct{ Active, Idle, Out int }

// Usable is what works, whether in use or not.
func (s Stock) Usable() int { return s.Active + s.Idle }

func (s *Stock) add(active, total int, inService bool) {
	s.Active += active
	if inService {
		s.Idle += max(0, total-active)
	} else {
		s.Out += max(0, total-active)
	}
}

// InUse is the slots and GPUs that jobs hold on the host.
func (h *Host) InUse() (slots, gpus int) {
	freeSlots, freeGPUs, _ := h.Free()
	return h.NP() - freeSlots.Len(), h.Node.GPUs - freeGPUs.Len()
}

// Census counts the cluster.
func (v *View) Census(now time.Time) *Census {
	r := v.reporter(now, false)
	c := &Census{View: v, Time: r.now, Paused: r.snapshot.Paused, All: &Tally{}, Queues: map[string]*Tally{}, Waiting: map[job.Rule]int{}}
	for name := range v.Settings.Spec.Queues {
		c.Queues[name] = &Tally{}
	}
	c.chooseProperties()
	c.countNodes()

	entries := r.snapshot.Cluster.WaitingByID()
	line, eligible := make([]*sched.Job, 0, len(entries)), make([]Counted, 0, len(entries))
	asked, scratch := map[resource.List][]*Tally{}, new(job.Job)
	var ends []time.Time
	v.jobs.Ascend(func(p *packed.Job) bool {
		switch j := p.Glance(scratch); {
		case j.Phase == job.Complete:
			c.Finished, ends = append(c.Finished, Counted{Job: p, Count: 1}), append(ends, j.Ended)
		case j.Phase == job.Active:
			c.Active = append(c.Active, Counted{Job: p, Count: 1})
			c.countActive(j)
		case size(j) > 0:
			entry := entries[j.ID]
			if entry == nil && v.whyNotInLine(j, now).Rule == "" {
				entry = v.entry(j)
			}
			why := v.why(j, entry, now)
			if counted := (Counted{p, size(j), why.Rule}); why.Blocks() {
				c.Blocked = append(c.Blocked, counted)
			} else {
				line, eligible = append(line, entry), append(eligible, counted)
			}
			c.countWaiting(j, why, c.askedFor(j.Resources, asked))
		}
		return true
	})
	c.Eligible = inOrder(eligible, r.ranking.Before(line))
	c.Finished = inOrder(c.Finished, func(a, b int) bool { return ends[a].After(ends[b]) || ends[a].Equal(ends[b]) && a < b })
	return c
}

// inOrder sorts items by a comparison of their places.
func inOrder[T any](items []T, before func(a, b int) bool) []T {
	places := make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	sort.Slice(places, func(a, b int) bool { return before(places[a], places[b]) })
	sorted := make([]T, len(items))
	for i, place := range places {
		sorted[i] = items[place]
	}
	return sorted
}

// chooseProperties takes those that most nodes have.
func (c *Census) chooseProperties() {
	nodes := map[string]int{}
	for h := range c.Hosts() {
		if h.Node != nil {
			for _, p := range h.Node.Properties {
				nodes[p]++
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return cmp.Or(nodes[b]-nodes[a], cmp.Compare(a, b)) })
	c.Properties = map[string]*Tally{}
	for _, name := range names[:min(len(names), maxProperties)] {
		c.Properties[name] = &Tally{}
	}
}

// withProperties adds the tallies of the properties, each once.
func (c *Census) withProperties(tallies []*Tally, properties []string) []*Tally {
	for _, name := range properties {
		if t := c.Properties[name]; t != nil && !slices.Contains(tallies, t) {
			tallies = append(tallies, t)
		}
	}
	return tallies
}

func (c *Census) countNodes() {
	for h := range c.Hosts() {
		if h.Node == nil || h.Node.Timeshared {
			continue
		}
		slots, gpus := h.InUse()
		for _, t := range c.withProperties([]*Tally{c.All}, h.Node.Properties) {
			t.Procs.add(slots, h.NP(), h.TakesJobs())
			t.GPUs.add(gpus, h.Node.GPUs, h.TakesJobs())
			t.Nodes.add(min(1, slots), 1, h.TakesJobs())
		}
	}
}

func (c *Census) queue(name string) *Tally {
	if c.Queues[name] == nil {
		c.Queues[name] = &Tally{}
	}
	return c.Queues[name]
}

func (c *Census) countActive(j *job.Job) {
	queue := c.queue(j.Queue)
	if j.Attempt.Suspended.IsZero() && j.Attempt.Alive() {
		queue.Procs.Active += j.Attempt.Procs()
	}
	tallies := []*Tally{c.All, queue}
	for _, part := range j.Attempt.Parts {
		if h := c.Host(part.Node); h != nil && h.Node != nil {
			tallies = c.withProperties(tallies, h.Node.Properties)
		}
	}
	for _, t := range tallies {
		t.Active++
	}
}

func (c *Census) askedFor(resources resource.List, known map[resource.List][]*Tally) []*Tally {
	if tallies, ok := known[resources]; ok {
		return tallies
	}
	tallies := []*Tally{c.All}
	shape, _ := resources.Shape() // one that has none asks for no property
	for _, chunk := range shape {
		tallies = c.withProperties(tallies, chunk.Needs)
	}
	known[resources] = slices.Clip(tallies)
	return known[resources]
}

func (c *Census) countWaiting(j *job.Job, why job.Reason, tallies []*Tally) {
	c.Waiting[why.Rule] += size(j)
	for _, t := range append(tallies, c.queue(j.Queue)) {
		if why.Blocks() {
			t.Blocked += size(j)
		} else {
			t.Eligible, t.Oldest = t.Eligible+size(j), earlier(t.Oldest, j.Eligible)
		}
	}
}

// Describe gives a few jobs as showq has them.
func (v *View) Describe(now time.Time, jobs ...*job.Job) []api.ScheduledJob {
	r := v.reporter(now, true)
	described := make([]api.ScheduledJob, len(jobs))
	for i, j := range jobs {
		described[i], _ = r.describe(j)
	}
	return described
}
