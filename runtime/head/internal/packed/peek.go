package packed

import "github.com/torsion-hpc/torsion/runtime/job"

// These are for a search of all jobs, which cannot afford to unpack each.

// Name is the job's.
func (p *Job) Name() string {
	if p.particulars == "" {
		return p.kind.Name
	}
	r := reader{rest: p.particulars}
	if r.number() != format2 {
		r.rest = p.particulars
	}
	r.id()
	return r.text()
}

// Attempt is the job's.
func (p *Job) Attempt() *job.Attempt {
	if p.particulars == "" {
		return p.kind.Attempt
	}
	if p.own == nil {
		return nil
	}
	return p.own.attempt
}

// DependLists is the job's.
func (p *Job) DependLists() []job.DependList {
	if p.particulars == "" {
		return p.kind.DependLists
	}
	if p.own == nil {
		return nil
	}
	return p.own.lists
}
