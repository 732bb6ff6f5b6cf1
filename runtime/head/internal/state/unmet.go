package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Each unmet dependency is a record. A list's records are written before any job names
// the list, and are deleted in the same group in which the last job lets go of it.

// storeDependencies makes the jobs wait for more, and returns the list that each must be saved with.
// ids are in order. Each dependency is a group of its own, since there may be thousands.
func (s *State) storeDependencies(ids []job.ID, depends []job.Dependency) job.DependList {
	list, exists := s.listOfExactly(ids)
	if !exists || depends[0].Any {
		list = s.newList(ids)
	}
	s.addDependencies(list, depends)
	return list
}

func (s *State) newList(holders []job.ID) job.DependList {
	s.depends.serial++
	list := job.DependList(s.depends.serial)
	for _, id := range holders {
		s.Graph.AddHolder(list, id)
	}
	return list
}

func (s *State) addDependencies(list job.DependList, depends []job.Dependency) {
	for _, d := range depends {
		s.depends.serial++
		e := depend.Edge{Dependency: d, List: list, Serial: s.depends.serial}
		if !s.Graph.Has(e) {
			s.Graph.Add(e)
			s.write(store.Put(records.DependKey(e.List, e.Serial), d))
		}
		if corresponds(d) {
			s.queueParent(d.On)
		}
	}
}

// listOfExactly finds a list that all these jobs hold, and no other does.
func (s *State) listOfExactly(ids []job.ID) (job.DependList, bool) {
	first := s.record(ids[0])
	if first == nil {
		return 0, false
	}
	for _, list := range first.DependLists {
		rest, same := ids, true
		for id := range s.Graph.HoldersOf(list) {
			same = len(rest) > 0 && rest[0] == id
			if !same {
				break
			}
			rest = rest[1:]
		}
		if same && len(rest) == 0 && !s.isOfAlternatives(list) {
			return list, true
		}
	}
	return 0, false
}

// addList makes an edited job name a list.
func addList(j *job.Job, list job.DependList) {
	if !slices.Contains(j.DependLists, list) {
		j.DependLists = append(slices.Clip(j.DependLists), list)
	}
}

func withoutList(lists []job.DependList, list job.DependList) []job.DependList {
	return slices.DeleteFunc(slices.Clone(lists), func(other job.DependList) bool { return other == list })
}

func (s *State) indexDependencies(old, j *job.Job) {
	if len(j.Depends) > 0 {
		s.depends.unmigrated = append(s.depends.unmigrated, j.ID)
	}
	var before []job.DependList
	if old != nil {
		before = old.DependLists
	}
	if slices.Equal(before, j.DependLists) {
		return
	}
	for _, list := range j.DependLists {
		s.Graph.AddHolder(list, j.ID)
	}
	for _, list := range before {
		if !slices.Contains(j.DependLists, list) {
			s.removeHolder(list, j.ID)
		}
	}
}

func (s *State) removeHolder(list job.DependList, id job.ID) {
	s.Graph.RemoveHolder(list, id)
	s.dropIfUnheld(list)
}

func (s *State) dropIfUnheld(list job.DependList) {
	if _, held := s.Graph.FirstHolder(list); held {
		return
	}
	members := slices.Collect(s.Graph.MembersOf(list))
	for _, e := range members {
		s.Graph.Remove(e)
	}
	if len(members) == 1 {
		s.write(store.Delete(records.DependKey(list, members[0].Serial))) // cheaper than a range
	} else if len(members) > 1 {
		s.write(store.DeletePrefix(records.ListKey(list)))
	}
}

// loadDependencies follows the loading of the jobs.
func (s *State) loadDependencies(r store.Reader) error {
	var lists []job.DependList
	err := store.Each(r, records.DependPrefix, func(key string, d job.Dependency) error {
		e := depend.Edge{Dependency: d}
		if _, err := fmt.Sscanf(key, records.DependPrefix+"%x/%x", &e.List, &e.Serial); err != nil {
			return fmt.Errorf("record %s is damaged: %w", key, err)
		}
		s.Graph.Add(e)
		s.depends.serial = max(s.depends.serial, e.Serial)
		lists = append(lists, e.List)
		return nil
	})
	if err != nil {
		return err
	}
	// A crash may have come between a list and the job that was to name it.
	for _, list := range slices.Compact(lists) {
		s.dropIfUnheld(list)
	}
	for list, id := range s.Graph.Holders() {
		if s.Graph.Size(list) == 0 {
			return fmt.Errorf("the dependencies of job %s, records %s: %w", id, records.ListKey(list), store.ErrNotFound)
		}
	}
	s.migrateDependencies()
	return s.loadParents(r)
}

// migrateDependencies moves into lists the dependencies that format 1 kept in the job's record.
func (s *State) migrateDependencies() {
	for _, id := range s.depends.unmigrated {
		old := s.record(id)
		j := edit(old)
		j.Depends = nil
		addList(j, s.storeDependencies([]job.ID{id}, old.Depends))
		p, stored := s.kinds.Pack(j)
		s.write(recordOps(j, stored)...)
		s.publish(old, j, p)
	}
	s.depends.unmigrated = nil
}

// loadParents has every dependency looked at again. A parent that has left qstat leaves again once that is done.
func (s *State) loadParents(r store.Reader) error {
	var parents []job.ID
	for e := range s.Graph.Edges() {
		parents = append(parents, e.On)
	}
	for _, id := range slices.Compact(parents) {
		if s.Job(id) == nil {
			j, err := records.Finished(r, id)
			if err == nil {
				s.publish(nil, j, packed.Whole(j))
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		s.queueParent(id)
	}
	s.settleDependents()
	return nil
}

// Prune commits deletions of finished jobs, and reports whether it did. It does not while
// dependents wait to be settled: after a crash, they could no longer learn how their parent ended.
func (s *State) Prune(stale []store.Group) bool {
	if len(s.depends.queue) > 0 || len(s.depends.postponed) > 0 {
		return false
	}
	s.Write(stale)
	return true
}
