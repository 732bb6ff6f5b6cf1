package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// maxProperties bounds the node properties that are counted apart, and so the size of a sample.
const maxProperties = 32

// Summary is the whole cluster counted at one moment. Taking one visits the nodes, the active jobs and a job of each waiting class.
type Summary struct {
	*state.View
	Time   time.Time
	Paused string // why

	All        *Tally
	Queues     map[string]*Tally
	Properties map[string]*Tally
	// Waiting counts jobs by what keeps them waiting.
	Waiting map[job.Rule]int
	// EligibleRecords counts the eligible jobs with an array as one.
	EligibleRecords int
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
	for _, p := range OfClasses(v, job.Active, everyClass) {
		s.countActive(p.Unpack())
	}
	asked := map[resource.List][]*Tally{}
	for jobs := range r.waiting(everyClass) {
		s.countWaiting(jobs, s.askedFor(jobs.first.Resources, asked))
	}
	return s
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
		slots, gpus := h.InUse()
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
	resources.Walltime = 0 // it has no bearing, and would fill known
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

func (s *Summary) countWaiting(a alike, tallies []*Tally) {
	s.Waiting[a.why.Rule] += a.jobs
	if !a.why.Blocks() {
		s.EligibleRecords += a.records()
	}
	for _, t := range append(tallies, s.queue(a.first.Queue)) {
		if a.why.Blocks() {
			t.Blocked += a.jobs
		} else {
			t.Eligible += a.jobs
			t.Oldest = earlier(t.Oldest, a.first.Eligible)
		}
	}
}
