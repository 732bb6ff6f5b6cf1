package state

import (
	"iter"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/head/internal/counts"
	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rolling"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// View is the state at one moment. Its trees share what has not changed, so
// taking one costs nothing, and a reader never stalls the writer.
type View struct {
	Site        Site
	Settings    *Settings
	NextNumber  int64
	Config      ConfigView
	LastPass    *Pass
	Restoration records.Restoration
	Graph       depend.Graph
	Reboot      rolling.Run
	// Power is the settings in force, or else the last that were.
	Power  *spec.Power
	Counts counts.Counts
	// Reindexing says that the scheduler is taking up a new policy. Meanwhile LastPass does not follow the jobs.
	Reindexing bool

	jobs    *btree.BTreeG[*packed.Job] // all that qstat lists
	hosts   *btree.BTreeG[namedHost]
	awaited map[string]bool
}

// namedHost lets a search go by a name alone.
type namedHost struct {
	name string
	host *Host
}

const treeDegree = 16

func emptyView(site Site) View {
	return View{
		Site:     site,
		Settings: noSettings(site),
		awaited:  map[string]bool{},
		jobs:     btree.NewG(treeDegree, func(a, b *packed.Job) bool { return a.ID.Compare(b.ID) < 0 }),
		hosts:    btree.NewG(treeDegree, func(a, b namedHost) bool { return hostlist.Compare(a.name, b.name) < 0 }),
		Graph:    depend.NewGraph(),
		Counts:   counts.New(),
	}
}

func (s *State) snapshot() *View {
	v := s.View
	v.jobs = v.jobs.Clone()
	v.hosts = v.hosts.Clone()
	v.Graph = v.Graph.Clone()
	v.Counts = v.Counts.Clone()
	v.Reindexing = s.reindex.underWay
	return &v
}

// Name is the server's name, which ends every job id.
func (v *View) Name() string { return v.Settings.Name }

// Packed is the job's own record, still packed, or nil.
func (v *View) Packed(id job.ID) *packed.Job {
	p, _ := v.jobs.Get(&packed.Job{ID: id})
	return p
}

// record is the job's own record, or nil.
func (v *View) record(id job.ID) *job.Job {
	if p := v.Packed(id); p != nil {
		return p.Unpack()
	}
	return nil
}

// phase is that of a job that has a record.
func (v *View) phase(id job.ID) job.Phase {
	p, _ := v.jobs.Get(&packed.Job{ID: id})
	return p.Kind().Phase
}

// unfinished is Job, but nil for one that is complete.
func (v *View) unfinished(id job.ID) *job.Job {
	if j := v.Job(id); j != nil && j.Phase != job.Complete {
		return j
	}
	return nil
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

func (v *View) isArray(id job.ID) bool { return id.IsArray() && v.jobs.Has(&packed.Job{ID: id}) }

// ParseID reads an id as a user typed it. An array's number needs no brackets.
func (v *View) ParseID(text string) (job.ID, error) {
	id, server, err := job.ParseID(text)
	if err != nil {
		return id, refusal.Errorf(refusal.InvalidRequest, "%v", err)
	}
	if !v.Settings.AnswersTo(server) {
		return id, refusal.Errorf(refusal.UnknownJob, "this server is %s, not %.80s", v.Name(), server)
	}
	if !id.IsArray() && v.isArray(id.OtherForm()) {
		return id.OtherForm(), nil
	}
	return id, nil
}

// Find is Job with an error for the user.
func (v *View) Find(id job.ID) (*job.Job, error) {
	if j := v.Job(id); j != nil {
		return j, nil
	}
	return nil, refusal.Errorf(refusal.UnknownJob, "cannot locate job %s", id.On(v.Name()))
}

// Jobs yields every record in the order of ids.
func (v *View) Jobs() iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) { v.jobs.Ascend(func(p *packed.Job) bool { return yield(p.Unpack()) }) }
}

// Records yields the records from an id on, still packed.
func (v *View) Records(from job.ID) iter.Seq[*packed.Job] {
	return func(yield func(*packed.Job) bool) { v.jobs.AscendGreaterOrEqual(&packed.Job{ID: from}, yield) }
}

// ScanJobs is Jobs for a reader that wants no events, and keeps no job beyond its turn. It is several times quicker.
func (v *View) ScanJobs() iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		scratch := new(job.Job)
		v.jobs.Ascend(func(p *packed.Job) bool { return yield(p.UnpackInto(scratch)) })
	}
}

// Elements yields the elements of an array that have a record.
func (v *View) Elements(array job.ID) iter.Seq[*job.Job] {
	return func(yield func(*job.Job) bool) {
		first, end := &packed.Job{ID: array.Element(0)}, &packed.Job{ID: job.NewID(array.Number() + 1)}
		v.jobs.AscendRange(first, end, func(p *packed.Job) bool { return yield(p.Unpack()) })
	}
}

// unfinishedElements yields the ids of those of Elements that are not complete, from one index to another.
func (v *View) unfinishedElements(array job.ID, first, last int) iter.Seq[job.ID] {
	return func(yield func(job.ID) bool) {
		from, end := &packed.Job{ID: array.Element(first)}, &packed.Job{ID: array.Element(last + 1)}
		v.jobs.AscendRange(from, end, func(p *packed.Job) bool { return p.Kind().Phase == job.Complete || yield(p.ID) })
	}
}

// Host finds a host by its declared name, or returns nil.
func (v *View) Host(name string) *Host {
	found, _ := v.hosts.Get(namedHost{name: name})
	return found.host
}

func (s *State) putHost(h *Host) { s.hosts.ReplaceOrInsert(namedHost{h.Name, h}) }

// Hosts yields every host in hostlist order.
func (v *View) Hosts() iter.Seq[*Host] {
	return func(yield func(*Host) bool) { v.hosts.Ascend(func(n namedHost) bool { return yield(n.host) }) }
}
