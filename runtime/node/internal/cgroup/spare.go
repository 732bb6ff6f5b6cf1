package cgroup

import (
	"errors"
	"maps"
	"slices"
	"syscall"
)

// Spare is the empty version 1 group of a job that has ended. Renaming its three or
// four folders costs much less than removing them and making others. Version 2 has only one.
type Spare struct {
	Group
	mem int64
}

// Keep is g as a spare, if nothing of its job would count against the next.
func (g Group) Keep(l Limits) (Spare, bool) {
	if len(g.Legacy) == 0 || l.Deny != nil || g.Mem() > 0 || g.OOMKills() > 0 {
		return Spare{}, false
	}
	return Spare{g, l.Mem}, true
}

// Reuse is Create from a spare, which may be zero. Either way the spare is gone afterwards.
func (t Tree) Reuse(s Spare, name string, l Limits) (Group, error) {
	g := t.groupFor(name, l)
	if len(s.Legacy) > 0 && s.mem == l.Mem && l.Deny == nil && slices.Equal(slices.Sorted(maps.Keys(s.Legacy)), slices.Sorted(maps.Keys(g.Legacy))) {
		if s.become(g, l) == nil {
			return g, nil
		}
		_ = g.Remove() // Create reports what is in the way
	}
	_ = s.Remove() // it is empty
	return t.Create(name, l)
}

func (s Spare) become(g Group, l Limits) (err error) {
	for i, dir := range s.dirs() {
		err = errors.Join(err, syscall.Rename(dir, g.dirs()[i]))
	}
	if g.Legacy["cpuacct"] != "" {
		err = errors.Join(err, write(g.Legacy["cpuacct"], "cpuacct.usage", "0"))
	}
	return errors.Join(err, write(g.Legacy["memory"], "memory.max_usage_in_bytes", "0"), g.limit(Limits{CPUs: l.CPUs}))
}
