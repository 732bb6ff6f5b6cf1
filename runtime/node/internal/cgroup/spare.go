package cgroup

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// sparePrefix starts the name of a group that is no job's.
const sparePrefix = "spare-"

// mostLeftOver is the cache and kernel memory that a spare may still be charged with. It adds to the next job's Peak.
const mostLeftOver = 1 << 20

// Spare keeps the emptied group of a short job for the next. In version 1 a group is three to five
// folders, which cost far less to rename than to make and remove. Version 2 cannot rename.
// The zero value has no group.
type Spare struct {
	group  Group
	limits Limits
}

// Keep takes away a group that has those limits and no processes, unless its job has left a trace
// there that would count against the next. It reports whether it has; if not, the group must still be removed.
func (s *Spare) Keep(t Tree, g Group, l Limits) bool {
	s.Discard()
	if !g.reusable() {
		return false
	}
	s.group = t.groupFor(sparePrefix+strconv.Itoa(os.Getpid()), l)
	s.limits = l
	if g.rename(s.group) != nil {
		s.Discard()
		return false
	}
	return true
}

// Create is Tree.Create, but uses up the spare if that has the same limits.
func (s *Spare) Create(t Tree, name string, l Limits) (Group, error) {
	if s.fits(l) {
		g := t.groupFor(name, l)
		if s.group.rename(g) == nil && g.renew(l) == nil {
			s.group = Group{}
			return g, nil
		}
		_ = g.Remove() // or else it cannot be made
	}
	s.Discard()
	return t.Create(name, l)
}

// fits leaves out which processors they are, since those are set anew.
func (s *Spare) fits(l Limits) bool {
	alike := l.Mem == s.limits.Mem && slices.Equal(l.Deny, s.limits.Deny) && (l.CPUs == nil) == (s.limits.CPUs == nil)
	return alike && !s.group.IsZero()
}

// Discard removes the group.
func (s *Spare) Discard() {
	_ = s.group.Remove() // or else the next mom does
	s.group = Group{}
}

// RemoveSpares removes those that killed supervisors have left. A live supervisor does without its own.
func (t Tree) RemoveSpares() {
	for _, dir := range t.Base.Legacy {
		for _, name := range t.namesIn(dir) {
			if strings.HasPrefix(name, sparePrefix) {
				_ = t.Group(name).Remove() // it is only litter
			}
		}
	}
}

func (g Group) reusable() bool {
	dir := g.Legacy["memory"]
	if dir == "" || number(dir, "memory.usage_in_bytes") > mostLeftOver {
		return false
	}
	return proc.Field(read(dir, "memory.stat"), "shmem") == 0 && g.OOMKills() == 0
}

// rename is for two groups with the same controllers. Controllers that are mounted together share a folder.
func (g Group) rename(to Group) error {
	renamed := make([]string, 0, len(g.Legacy))
	for controller, dir := range g.Legacy {
		if slices.Contains(renamed, dir) {
			continue
		}
		if err := syscall.Rename(dir, to.Legacy[controller]); err != nil {
			return err
		}
		renamed = append(renamed, dir)
	}
	return nil
}

// renew sets the counters back, and the processors.
func (g Group) renew(l Limits) error {
	err := write(g.Legacy["memory"], "memory.max_usage_in_bytes", "0")
	if dir := g.Legacy["cpuacct"]; dir != "" {
		err = errors.Join(err, write(dir, "cpuacct.usage", "0"))
	}
	if l.CPUs != nil {
		err = errors.Join(err, g.Pin(l.CPUs))
	}
	return err
}
