package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Each unmet dependency is a record. A list's records are written before any job names
// the list, and are deleted in the same group in which the last job lets go of it.
const dependPrefix = "depend/"

func listKey(list job.DependList) string { return fmt.Sprintf("%s%015x/", dependPrefix, list) }

func (e edge) key() string { return fmt.Sprintf("%s%015x", listKey(e.list), e.serial) }

// storeDependencies makes the jobs wait for more, and returns the list that each must be saved with.
// ids are in order. Each dependency is a group of its own, since there may be thousands.
func (s *State) storeDependencies(ids []job.ID, depends []job.Dependency) job.DependList {
	list, exists := s.listOfExactly(ids)
	if !exists {
		s.depends.serial++
		list = job.DependList(s.depends.serial)
		for _, id := range ids {
			s.graph.holders.ReplaceOrInsert(holder{list, id})
		}
	}
	for _, d := range depends {
		s.depends.serial++
		e := edge{d, list, s.depends.serial}
		if !s.graph.edges.Has(e) {
			s.graph.add(e)
			s.write(store.Put(e.key(), d))
		}
	}
	return list
}

// listOfExactly finds a list that all these jobs hold, and no other does.
func (s *State) listOfExactly(ids []job.ID) (job.DependList, bool) {
	first := s.record(ids[0])
	if first == nil {
		return 0, false
	}
	for _, list := range first.DependLists {
		rest, same := ids, true
		for id := range s.graph.holdersOf(list) {
			same = len(rest) > 0 && rest[0] == id
			if !same {
				break
			}
			rest = rest[1:]
		}
		if same && len(rest) == 0 {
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
		s.graph.holders.ReplaceOrInsert(holder{list, j.ID})
	}
	for _, list := range before {
		if !slices.Contains(j.DependLists, list) {
			s.removeHolder(list, j.ID)
		}
	}
}

func (s *State) removeHolder(list job.DependList, id job.ID) {
	s.graph.holders.Delete(holder{list, id})
	s.dropIfUnheld(list)
}

func (s *State) dropIfUnheld(list job.DependList) {
	if _, held := s.graph.firstHolder(list); held {
		return
	}
	members := slices.Collect(s.graph.membersOf(list))
	for _, e := range members {
		s.graph.remove(e)
	}
	if len(members) == 1 {
		s.write(store.Delete(members[0].key())) // cheaper than a range
	} else if len(members) > 1 {
		s.write(store.DeletePrefix(listKey(list)))
	}
}

// loadDependencies follows the loading of the jobs.
func (s *State) loadDependencies(r store.Reader) error {
	var lists []job.DependList
	err := store.Each(r, dependPrefix, func(key string, d job.Dependency) error {
		e := edge{Dependency: d}
		if _, err := fmt.Sscanf(key, dependPrefix+"%x/%x", &e.list, &e.serial); err != nil {
			return fmt.Errorf("record %s is damaged: %w", key, err)
		}
		s.graph.add(e)
		s.depends.serial = max(s.depends.serial, e.serial)
		lists = append(lists, e.list)
		return nil
	})
	if err != nil {
		return err
	}
	// A crash may have come between a list and the job that was to name it.
	for _, list := range slices.Compact(lists) {
		s.dropIfUnheld(list)
	}
	s.graph.holders.Ascend(func(h holder) bool {
		if s.graph.size(h.list) == 0 {
			err = fmt.Errorf("the dependencies of job %s, records %s: %w", h.id, listKey(h.list), store.ErrNotFound)
		}
		return err == nil
	})
	if err != nil {
		return err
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
	s.graph.edges.Ascend(func(e edge) bool {
		parents = append(parents, e.On)
		return true
	})
	for _, id := range slices.Compact(parents) {
		if s.Job(id) == nil {
			j, err := Finished(r, id)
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
