package state

import (
	"iter"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// View is the state at one moment. Its trees share what has not changed, so
// taking one costs nothing, and a reader never stalls the writer.
type View struct {
	Site        Site
	Settings    *Settings
	NextNumber  int64
	Config      ConfigView
	Policy      PolicyView
	Restoration Restoration

	jobs    *btree.BTreeG[*job.Job] // all that qstat lists
	hosts   *btree.BTreeG[*Host]
	edges   *btree.BTreeG[edge]
	awaited map[string]bool
}

const treeDegree = 16

func emptyView(site Site) View {
	return View{
		Site:     site,
		Settings: noSettings(),
		awaited:  map[string]bool{},
		jobs:     btree.NewG(treeDegree, func(a, b *job.Job) bool { return a.ID.Compare(b.ID) < 0 }),
		hosts:    btree.NewG(treeDegree, func(a, b *Host) bool { return hostlist.Compare(a.Name, b.Name) < 0 }),
		edges:    btree.NewG(treeDegree, edge.less),
	}
}

func (s *State) snapshot() *View {
	v := s.View
	v.jobs, v.hosts, v.edges = v.jobs.Clone(), v.hosts.Clone(), v.edges.Clone()
	return &v
}

// Name is the server's name, which ends every job id.
func (v *View) Name() string { return v.Settings.Name }

// record is the job's own record, or nil.
func (v *View) record(id job.ID) *job.Job {
	j, _ := v.jobs.Get(&job.Job{ID: id})
	return j
}

// Job finds a job that qstat lists, or returns nil. An element without a record is made up from its array.
func (v *View) Job(id job.ID) *job.Job {
	if j := v.record(id); j != nil {
		return j
	}
	if index, ok := id.Index(); ok {
		if a := v.record(id.Array()); a != nil && (a.Array.Pending.Has(index) || a.Array.Cancelled.Has(index)) {
			return a.Element(index)
		}
	}
	return nil
}

// ParseID reads an id as a user typed it.
func (v *View) ParseID(text string) (job.ID, error) {
	id, server, err := job.ParseID(text)
	if err != nil {
		return id, api.Errorf(api.InvalidRequest, "%v", err)
	}
	if !v.Settings.AnswersTo(server) {
		return id, api.Errorf(api.UnknownJob, "this server is %s, not %.80s", v.Name(), server)
	}
	return id, nil
}

// Find is Job with an error for the user.
func (v *View) Find(id job.ID) (*job.Job, error) {
	if j := v.Job(id); j != nil {
		return j, nil
	}
	return nil, api.Errorf(api.UnknownJob, "cannot locate job %s", id.On(v.Name()))
}

// Jobs yields every record in the order of ids.
func (v *View) Jobs() iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) { v.jobs.Ascend(yield) }
}

// Elements yields the elements of an array that have a record.
func (v *View) Elements(array job.ID) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		v.jobs.AscendRange(&job.Job{ID: array.Element(0)}, &job.Job{ID: job.NewID(array.Number() + 1)}, yield)
	}
}

// Host finds a host by its declared name, or returns nil.
func (v *View) Host(name string) *Host {
	h, _ := v.hosts.Get(&Host{Name: name})
	return h
}

// Hosts yields every host in hostlist order.
func (v *View) Hosts() iter.Seq[*Host] {
	return func(yield func(*Host) bool) { v.hosts.Ascend(yield) }
}
