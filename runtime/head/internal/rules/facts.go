package rules

import (
	"math"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Facts are what rules see of a job.
type Facts struct {
	job    *job.Job
	policy *sched.Policy
	// accounts are the job's and those above it.
	via, accounts []string
	// groups are the owner's where the request was made, and knownGroups those that any host has reported.
	groups, knownGroups []string
	qos                 string
	inArray             bool
	named               resource.Amounts
	spans               [measures]span

	// has is the resources with every default, and asked those that the owner or a rule named.
	has, asked request
}

// request is a list of resources. Its shape is worked out when it is first needed.
type request struct {
	resource.List
	shape resource.Shape
}

func (r *request) chunks() resource.Shape {
	if r.shape == nil {
		r.shape, _ = r.Shape() // admission refuses a list that has none
	}
	return r.shape
}

// span is the least and the most that a job may take of something. They differ where its placement decides.
type span struct{ least, most float64 }

func exactly[N int | int64 | float64](n N) span { return span{float64(n), float64(n)} }

var unlimited = exactly(math.Inf(1))

// Read looks at a job whose defaults are filled in. groups are all its owner's, and arraySize is 0 outside an array.
func Read(p *sched.Policy, nodes *sched.Cluster, j *job.Job, groups []string, arraySize int) *Facts {
	r := p.Request(j)
	f := origin(p, j, groups)
	f.accounts = slices.AppendSeq(make([]string, 0, 4), p.Lineage(j.Account))
	f.qos = r.Credentials[sched.QOS]
	f.inArray = arraySize > 0
	f.named = r.Named
	f.has.List = j.Requested()

	own := job.Job{Options: job.Options{Resources: j.Asked, Scheduling: j.Scheduling}, Ruling: j.Ruling}
	if j.Ruling != nil && j.Ruling.Asked != nil {
		own.Resources = *j.Ruling.Asked
	}
	own.Asked = own.Resources
	own.Resources = Asked(&own)
	f.asked.List = WithFeatures(own.Requested(), j.Ruling)
	f.measure(arraySize, nodes.MostProcs(r))
	return &f
}

// origin has only the facts that no default and no setting changes.
func origin(p *sched.Policy, j *job.Job, groups []string) Facts {
	f := Facts{job: j, policy: p, groups: groups, knownGroups: p.GroupsOf(j.Owner)}
	if j.Ruling != nil {
		f.via = j.Ruling.Via
	}
	return f
}

func (f *Facts) measure(arraySize, mostProcs int) {
	shape, s := f.has.chunks(), &f.spans
	s[ofProcs] = span{float64(shape.Procs()), float64(max(shape.Procs(), mostProcs))}
	s[ofGPUs] = exactly(shape.GPUs())
	s[ofMem] = exactly(shape.Mem())
	for _, c := range shape {
		s[ofNodes].most += float64(c.Count)
		if !c.Packed {
			s[ofNodes].least += float64(c.Count)
		}
		if c.Mem == 0 {
			s[ofMem] = unlimited
		}
	}
	s[ofNodes].least = max(1, s[ofNodes].least)
	if total := f.has.Mem.Bytes(); float64(total) > s[ofMem].most {
		s[ofMem] = exactly(total) // sharing it out has rounded down
	}

	s[ofWalltime] = unlimited
	if f.has.Walltime > 0 {
		s[ofWalltime] = exactly(int64(f.has.Walltime))
	}
	s[ofProcHours] = exactly(s[ofProcs].most * s[ofWalltime].most / 3600)
	if s[ofGPUs].most > 0 {
		s[ofGPUHours] = exactly(s[ofGPUs].most * s[ofWalltime].most / 3600)
	}
	s[ofElements] = exactly(max(1, arraySize))
	s[ofPriority] = exactly(priorityOf(f.job))
}

func (f *Facts) span(a amount) span {
	if a.Named {
		return exactly(f.named.Get(a.Name))
	}
	return f.spans[a.measure]
}

func priorityOf(j *job.Job) int {
	if j.Priority == nil {
		return 0
	}
	return *j.Priority
}
