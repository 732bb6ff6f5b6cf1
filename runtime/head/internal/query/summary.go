package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// maxProperties bounds the node properties that are counted apart, and so the size of a sample.
const maxProperties = 32

// Summary is the whole cluster counted at one moment, and its jobs in showq's sub-queues.
// Taking one visits every job, so it is meant to be shared.
type Summary struct {
	*state.View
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

// Stock is an amount of one resource. Out is all that is on nodes that take no jobs, in use or not, which showq leaves out too.
type Stock struct{ Active, Idle, Out int }

// Usable is what works, whether in use or not.
func (s Stock) Usable() int { return s.Active + s.Idle }

func (s *Stock) add(active, total int, inService bool) {
	if !inService {
		s.Out += total
		return
	}
	s.Active += active
	s.Idle += max(0, total-active)
}

// Summarize counts the cluster.
func Summarize(v *state.View, now time.Time) *Summary {
	r := newReporter(v, now, false)
	s := &Summary{View: v, Time: r.now, Paused: r.snapshot.Paused, All: &Tally{}, Queues: map[string]*Tally{}, Waiting: map[job.Rule]int{}}
	for name := range v.Settings.Spec.Queues {
		s.Queues[name] = &Tally{}
	}
	s.chooseProperties()
	s.countNodes()
	s.countJobs(r, now)
	return s
}

// countJobs fills the sub-queues, and adds their jobs to the tallies.
func (s *Summary) countJobs(r reporter, now time.Time) {
	entries := r.snapshot.Cluster.WaitingByID()
	line := make([]*sched.Job, 0, len(entries)) // the scheduler's entry for each of s.Eligible
	s.Eligible = make([]Counted, 0, len(entries))
	var ends []time.Time // of s.Finished
	asked := map[resource.List][]*Tally{}
	scratch := new(job.Job)
	for p := range s.Records(BeforeAllJobs) {
		j := p.UnpackInto(scratch)
		switch {
		case j.Phase == job.Complete:
			s.Finished = append(s.Finished, Counted{Job: p, Count: 1})
			ends = append(ends, j.Ended)
		case j.Phase == job.Active:
			s.Active = append(s.Active, Counted{Job: p, Count: 1})
			s.countActive(j)
		case j.Size() > 0:
			entry := entries[j.ID]
			if entry == nil && s.WhyNotInLine(j, now).Rule == "" {
				entry = s.Entry(j)
			}
			why := whyWaiting(s.View, j, entry, now)
			counted := Counted{p, j.Size(), why.Rule}
			if why.Blocks() {
				s.Blocked = append(s.Blocked, counted)
			} else {
				s.Eligible = append(s.Eligible, counted)
				line = append(line, entry)
			}
			s.countWaiting(j, why, s.askedFor(j.Resources, asked))
		}
	}
	s.Eligible = inOrder(s.Eligible, r.ranking.Before(line))
	s.Finished = inOrder(s.Finished, func(a, b int) bool { return ends[a].After(ends[b]) || ends[a].Equal(ends[b]) && a < b })
}

// chooseProperties takes those that most nodes have.
func (s *Summary) chooseProperties() {
	nodes := map[string]int{}
	for h := range s.Hosts() {
		if h.Node != nil {
			for _, p := range h.Node.Properties {
				nodes[p]++
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return cmp.Or(nodes[b]-nodes[a], cmp.Compare(a, b)) })
	s.Properties = map[string]*Tally{}
	for _, name := range names[:min(len(names), maxProperties)] {
		s.Properties[name] = &Tally{}
	}
}

// withProperties adds the tallies of the properties, each once.
func (s *Summary) withProperties(tallies []*Tally, properties []string) []*Tally {
	for _, name := range properties {
		if t := s.Properties[name]; t != nil && !slices.Contains(tallies, t) {
			tallies = append(tallies, t)
		}
	}
	return tallies
}

func (s *Summary) countNodes() {
	for h := range s.Hosts() {
		if h.Node == nil || h.Node.Timeshared {
			continue
		}
		slots, gpus := InUse(h)
		for _, t := range s.withProperties([]*Tally{s.All}, h.Node.Properties) {
			t.Procs.add(slots, h.NP(), h.Usable())
			t.GPUs.add(gpus, h.GPUCount(), h.Usable())
			t.Nodes.add(min(1, slots), 1, h.Usable())
		}
	}
}

func (s *Summary) queue(name string) *Tally {
	if s.Queues[name] == nil {
		s.Queues[name] = &Tally{}
	}
	return s.Queues[name]
}

func (s *Summary) countActive(j *job.Job) {
	queue := s.queue(j.Queue)
	if j.Attempt.Suspended.IsZero() && j.Attempt.Alive() {
		queue.Procs.Active += j.Attempt.Procs()
	}
	tallies := []*Tally{s.All, queue}
	for _, part := range j.Attempt.Parts {
		if h := s.Host(part.Node); h != nil && h.Node != nil {
			tallies = s.withProperties(tallies, h.Node.Properties)
		}
	}
	for _, t := range tallies {
		t.Active++
	}
}

// askedFor is the tallies in which a waiting job counts, besides its queue's. known keeps the answers.
func (s *Summary) askedFor(resources resource.List, known map[resource.List][]*Tally) []*Tally {
	if tallies, ok := known[resources]; ok {
		return tallies
	}
	tallies := []*Tally{s.All}
	shape, _ := resources.Shape() // one that has none asks for no property
	for _, chunk := range shape {
		tallies = s.withProperties(tallies, chunk.Needs)
	}
	known[resources] = slices.Clip(tallies)
	return known[resources]
}

func (s *Summary) countWaiting(j *job.Job, why job.Reason, tallies []*Tally) {
	s.Waiting[why.Rule] += j.Size()
	for _, t := range append(tallies, s.queue(j.Queue)) {
		if why.Blocks() {
			t.Blocked += j.Size()
		} else {
			t.Eligible += j.Size()
			t.Oldest = earlier(t.Oldest, j.Eligible)
		}
	}
}

// InUse is the slots and GPUs that jobs hold on the host.
func InUse(h *state.Host) (slots, gpus int) {
	freeSlots, freeGPUs, _ := h.Free()
	return h.NP() - freeSlots.Len(), h.GPUCount() - freeGPUs.Len()
}
