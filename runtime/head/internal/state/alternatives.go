package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file has the dependencies that take more than a look at one parent: any of several, a delay and singleton.

func checkAlternatives(depends []job.Dependency) error {
	for _, d := range depends {
		switch {
		case d.Any != depends[0].Any, d.Any && !depend.IsAfter(d.Type):
			return refusal.Errorf(refusal.BadDependency, "either all dependencies are alternatives of the after kinds, or none is")
		case d.Delay != 0 && (d.Type != job.AfterBegun || d.Delay < 0 || d.Delay > depend.MaxDelay):
			return refusal.Errorf(refusal.BadDependency, "only %s takes a delay, of at most %s", job.AfterBegun, depend.MaxDelay)
		}
	}
	return nil
}

// meet notes a dependency that is met already, or will be at the given time.
func (l *linkage) meet(d job.Dependency, at time.Time) {
	if d.Any && (!l.anyMet || at.Before(l.after)) || !d.Any && at.After(l.after) {
		l.after = at
	}
	l.anyMet = d.Any
}

// conclude follows the linking of each dependency.
func (l *linkage) conclude() {
	if l.anyMet {
		l.unmet = nil
		l.doom = nil
	}
	if len(l.unmet) == 0 {
		return
	}
	isAny := l.unmet[0].Any
	if isAny {
		l.doom = nil
	}
	// Of two that differ only in their delay, a list keeps the first.
	slices.SortStableFunc(l.unmet, func(a, b job.Dependency) int {
		if isAny {
			return cmp.Compare(a.Delay, b.Delay)
		}
		return cmp.Compare(b.Delay, a.Delay)
	})
}

// isOfAlternatives reports whether any one of a list's dependencies will do.
func (s *State) isOfAlternatives(list job.DependList) bool {
	for e := range s.Graph.MembersOf(list) {
		return e.Any
	}
	return false
}

// namesake is the owner's latest unfinished job that has j's name and came before it, or nil.
func (s *State) namesake(j *job.Job) (found *job.Job) {
	name, scratch, seen := j.BaseName(), new(job.Job), 0
	s.jobs.DescendLessOrEqual(&packed.Job{ID: job.NewID(j.ID.Number())}, func(p *packed.Job) bool {
		seen++
		_, isElement := p.ID.Index()
		if isElement || p.ID == j.ID || p.Kind().Phase == job.Complete || p.Kind().Owner != j.Owner {
			return true
		}
		if p.UnpackInto(scratch).Name == name {
			found = p.Unpack()
		}
		return found == nil
	})
	s.depends.looks += seen / looksPerChange
	return found
}

// linkSingleton makes the job wait for the latest of its namesakes. followSingleton finds the others.
func (s *State) linkSingleton(j *job.Job, d job.Dependency, l *linkage) {
	earlier := s.namesake(j)
	if earlier == nil {
		l.meet(d, time.Time{})
		return
	}
	l.unmet = append(l.unmet, job.Dependency{Type: job.Singleton, On: earlier.ID, Any: d.Any})
}

// followSingleton moves a singleton whose parent is over to the next namesake, and reports whether there is one.
func (s *State) followSingleton(e depend.Edge) bool {
	id, _ := s.Graph.FirstHolder(e.List)
	earlier := s.namesake(s.Job(id))
	if earlier == nil {
		return false
	}
	s.Graph.Remove(e)
	e.On = earlier.ID
	if s.Graph.Has(e) {
		s.write(store.Delete(records.DependKey(e.List, e.Serial)))
		return true
	}
	s.Graph.Add(e)
	s.write(store.Put(records.DependKey(e.List, e.Serial), e.Dependency))
	return true
}

// delayOne puts off the start of one more job that waits for a met edge with a delay, and reports whether there was one.
func (s *State) delayOne(e depend.Edge) bool {
	at := depend.MetAt(e.Dependency, s.Job(e.On))
	for id := range s.Graph.HoldersOf(e.List) {
		s.depends.looks++
		if j := s.record(id); j != nil && j.After.Before(at) {
			j = edit(j)
			j.After = at
			s.save(j)
			s.depends.looks += looksPerChange
			return true
		}
	}
	return false
}
