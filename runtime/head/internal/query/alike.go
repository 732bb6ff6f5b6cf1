package query

import (
	"iter"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/counts"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// alike is jobs that ask for the same, and wait under the same rule.
type alike struct {
	// first has been eligible longest. It is good only during its turn.
	first *job.Job
	entry *sched.Job // first's; nil if it is not in line
	why   job.Reason
	jobs  int
	ids   iter.Seq[job.ID]
}

// records is how many of the jobs have one.
func (a alike) records() int {
	if a.first.Array != nil {
		return 1
	}
	return a.jobs
}

func everyClass(counts.Class) bool { return true }

// waiting yields the waiting jobs of the wanted classes. It reads one record for each class, and those that the plan serves.
func (r reporter) waiting(wanted func(counts.Class) bool) iter.Seq[alike] {
	return func(yield func(alike) bool) {
		reader := classReader{reporter: r, served: r.served(), scratch: new(job.Job)}
		if !r.Reindexing {
			reader.heads = r.snapshot.Cluster.Heads()
		}
		for class := range r.Counts.Classes(job.Waiting) {
			if wanted(class) && !reader.divide(class, yield) {
				return
			}
		}
	}
}

// served is the waiting jobs that have a reason of their own, by class.
func (r reporter) served() map[counts.Key][]job.ID {
	var ids []job.ID
	r.LastPass.Forecast(func(plan *sched.Plan) { ids = slices.Collect(plan.Served()) })
	served := map[counts.Key][]job.ID{}
	for _, id := range ids {
		if record := r.Packed(id); record != nil {
			if class := counts.ClassOf(record.Unpack()); class.Jobs > 0 {
				served[class.Key] = append(served[class.Key], id)
			}
		}
	}
	return served
}

type classReader struct {
	reporter
	served  map[counts.Key][]job.ID
	heads   map[job.ID]*sched.Job
	scratch *job.Job
}

// divide yields a class in parts that each have one rule, and reports whether to go on.
func (r classReader) divide(class counts.Class, yield func(alike) bool) bool {
	served, left := r.served[class.Key], class.Jobs
	for _, id := range served {
		one := r.alone(id)
		left -= one.jobs
		if !yield(one) {
			return false
		}
	}
	rest := func(yield func(job.ID) bool) {
		for id := range r.Counts.Members(class.Key) {
			if !slices.Contains(served, id) && !yield(id) {
				return
			}
		}
	}
	for id := range rest {
		one := r.alone(id)
		if one.entry == nil || !one.entry.Admitted || !r.snapshot.Cluster.OverEligible(one.entry.Request) {
			one.jobs = left
			one.ids = rest
			return yield(one)
		}
		// Some may be parked and others not, so each is read. Only jobs that the limit once let in come here.
		if !yield(one) {
			return false
		}
		left -= one.jobs
	}
	return true
}

func (r classReader) alone(id job.ID) alike {
	j := r.Packed(id).UnpackInto(r.scratch)
	one := alike{first: j, why: r.WhyNotInLine(j, r.now), jobs: j.Size(), ids: slices.Values([]job.ID{id})}
	if one.why.Rule != "" {
		return one
	}
	one.entry = r.heads[id]
	if one.entry == nil {
		one.entry = r.Entry(j)
	}
	r.LastPass.Forecast(func(plan *sched.Plan) { one.why = whyInLine(r.View, plan, one.entry) })
	return one
}

// OfClasses is the records of the wanted classes of one phase, by id.
func OfClasses(v *state.View, phase job.Phase, wanted func(counts.Class) bool) []*packed.Job {
	var ids []job.ID
	for class := range v.Counts.Classes(phase) {
		if wanted(class) {
			ids = slices.AppendSeq(ids, v.Counts.Members(class.Key))
		}
	}
	return recordsOf(v, ids)
}

// recordsOf sorts the ids.
func recordsOf(v *state.View, ids []job.ID) []*packed.Job {
	slices.SortFunc(ids, job.ID.Compare)
	records := make([]*packed.Job, len(ids))
	for i, id := range ids {
		records[i] = v.Packed(id)
	}
	return records
}
