package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// edge says that child waits for parent.
type edge struct{ parent, child job.ID }

func (a edge) less(b edge) bool {
	return cmp.Or(a.parent.Compare(b.parent), a.child.Compare(b.child)) < 0
}

func (s *State) indexDependencies(old, j *job.Job) {
	if old != nil {
		if slices.Equal(old.Depends, j.Depends) {
			return
		}
		for _, d := range old.Depends {
			if !slices.ContainsFunc(j.Depends, func(kept job.Dependency) bool { return kept.On == d.On }) {
				s.edges.Delete(edge{d.On, j.ID})
			}
		}
	}
	for _, d := range j.Depends {
		if e := (edge{d.On, j.ID}); !s.edges.Has(e) {
			s.edges.ReplaceOrInsert(e)
		}
	}
}

// edgesFrom lists the edges whose parent is id, or with elements an element of the array id.
func (v *View) edgesFrom(id job.ID, elements bool) (found []edge) {
	v.edges.AscendGreaterOrEqual(edge{parent: id}, func(e edge) bool {
		if e.parent != id && (!elements || e.parent.Number() != id.Number()) {
			return false
		}
		found = append(found, e)
		return true
	})
	return found
}

// Dependents lists the jobs that wait for a job, as TORQUE's mirror entries.
func (v *View) Dependents(id job.ID) (mirror []job.Dependency) {
	for _, e := range v.edgesFrom(id, false) {
		for _, d := range v.record(e.child).Depends {
			if d.On == id {
				mirror = append(mirror, job.Dependency{Type: "before" + d.Type[len(job.After):], On: e.child, Count: d.Count})
			}
		}
	}
	return mirror
}

// stir has the job's dependents looked at before the batch ends. Doing it at
// once would recurse as deep as the longest chain.
func (s *State) stir(old, j *job.Job) {
	if j.Array != nil && old != nil && old.Array.Cancelled.Len() != j.Array.Cancelled.Len() {
		for _, e := range s.edgesFrom(j.ID, true) {
			s.stirred = append(s.stirred, e.parent)
		}
	} else if j.Array != nil || j.Attempt != nil || j.Phase == job.Complete {
		s.stirred = append(s.stirred, j.ID)
	}
}

func (s *State) settleDependents() {
	for len(s.stirred) > 0 {
		id := s.stirred[0]
		s.stirred = s.stirred[1:]
		edges := s.edgesFrom(id, false)
		if edges == nil {
			continue
		}
		parent := s.Job(id)
		for _, e := range edges {
			if child := s.record(e.child); child.Phase == job.Waiting {
				s.settleDependent(child, id, parent)
			}
		}
	}
}

func (s *State) settleDependent(child *job.Job, id job.ID, parent *job.Job) {
	unmet := make([]job.Dependency, 0, len(child.Depends))
	for _, d := range child.Depends {
		if d.On != id {
			unmet = append(unmet, d)
			continue
		}
		switch judge(d, parent) {
		case undecided:
			unmet = append(unmet, d)
		case impossible:
			s.cancelDependent(edit(child), d)
			return
		}
	}
	if len(unmet) < len(child.Depends) {
		child = edit(child)
		if child.Depends = unmet; len(unmet) == 0 {
			s.note(child, "dependencies met")
		}
		s.save(child)
	}
}

// cancelDependent ends an edited job whose dependency can never be met.
func (s *State) cancelDependent(j *job.Job, d job.Dependency) {
	j.Comment = fmt.Sprintf("Job deleted as result of dependency on job %s", d.On.On(s.Name()))
	s.note(j, "%s (%s can never be met)", j.Comment, d.Type)
	if a := j.Array; a != nil {
		// Elements with a record carry the dependency too, and are cancelled through their own edges.
		a.Cancelled = a.Cancelled.Union(a.Pending)
		takePending(a, a.Pending)
		a.FirstFailure, j.Depends = cmp.Or(a.FirstFailure, new(job.StatusDeleted)), nil
	} else {
		s.complete(j, new(job.StatusDeleted))
	}
	s.save(j, s.account(s.book().Aborted(j)))
	s.notify(j, 'a', j.Comment)
}

type verdict int

const (
	undecided verdict = iota
	met
	impossible
)

// judge decides a dependency by the parent's record, which is nil if it is gone for good.
func judge(d job.Dependency, parent *job.Job) verdict {
	if parent == nil {
		return impossible
	}
	if parent.Array != nil {
		return judgeArray(d, parent.Array)
	}
	over := parent.Phase == job.Complete
	switch {
	case d.Type == job.After && parent.Attempt != nil && parent.Attempt.Launched,
		d.Type == job.AfterOK && parent.Succeeded(),
		d.Type == job.AfterNotOK && parent.ExitStatus != nil && !parent.Succeeded(),
		d.Type == job.AfterAny && over:
		return met
	case over:
		return impossible
	}
	return undecided
}

// judgeArray wants the condition of every element, or of d.Count of them.
func judgeArray(d job.Dependency, a *job.Array) verdict {
	open := a.Pending.Len() + a.Unfinished
	have := a.Indices.Len() - open // have ended
	switch d.Type {
	case job.After:
		have, open = a.Started, open-a.Running
	case job.AfterOK:
		have = a.Succeeded
	case job.AfterNotOK:
		have = a.Failed
	}
	switch need := cmp.Or(d.Count, a.Indices.Len()); {
	case have >= need:
		return met
	case have+open < need:
		return impossible
	}
	return undecided
}
