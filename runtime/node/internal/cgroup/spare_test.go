package cgroup

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// legacyTree is a tree below the test's own version 1 cgroups.
func legacyTree(t *testing.T) Tree {
	own, err := Of(os.Getpid())
	if err != nil {
		t.Skip(err)
	}
	tree, err := Probe(own, "torsion-test"+strconv.Itoa(os.Getpid())+"-")
	if err != nil || tree.Base.Legacy["cpuacct"] == "" || !tree.Memory || !tree.Cpuset {
		t.Skip("version 1 cgroups cannot be made here: ", err)
	}
	t.Cleanup(func() {
		tree.RemoveSpares()
		for _, name := range tree.Names() {
			if err := tree.Group(name).Remove(); err != nil {
				t.Error(err)
			}
		}
	})
	return tree
}

// used is the group of a job that has run the line and ended.
func used(t *testing.T, tree Tree, l Limits, line string) Group {
	g, err := tree.Create("first", l)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("/bin/sh", "-c", line)
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	if err := g.Spawn(cmd.SysProcAttr, cmd.Start); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // some are killed
	return g
}

// shed frees what it can of a group's memory, so that only what cannot be freed decides.
func shed(t *testing.T, g Group) {
	deadline := time.Now().Add(10 * time.Second)
	for number(g.Legacy["memory"], "memory.usage_in_bytes") > mostLeftOver {
		if err := write(g.Legacy["memory"], "memory.force_empty", "0"); err != nil || time.Now().After(deadline) {
			t.Fatal("the group keeps its memory: ", err)
		}
		time.Sleep(time.Millisecond)
	}
}

func inode(t *testing.T, g Group) uint64 {
	var s syscall.Stat_t
	if err := syscall.Stat(g.Legacy["memory"], &s); err != nil {
		t.Fatal(err)
	}
	return s.Ino
}

const take20MB = "dd if=/dev/zero of=/dev/null bs=20M count=1"

func TestSpareIsAsNewForTheNextJob(t *testing.T) {
	tree := legacyTree(t)
	cpus := tree.CPUs()
	limits := Limits{Mem: 64 << 20, CPUs: cpus[:1]}
	first := used(t, tree, limits, take20MB)
	was := inode(t, first)
	shed(t, first)
	var spare Spare
	if !spare.Keep(tree, first, limits) {
		t.Fatal("the group was not kept")
	}
	if names := tree.Names(); len(names) > 0 {
		t.Errorf("the spare counts as a job: %q", names)
	}

	limits.CPUs = cpus[len(cpus)-1:]
	next, err := spare.Create(tree, "next", limits)
	if err != nil {
		t.Fatal(err)
	}
	if inode(t, tree.Group("next")) != was {
		t.Error("the spare was not used")
	}
	if next.CPU() != 0 || next.Peak() > mostLeftOver {
		t.Errorf("the next job begins with %v and %d bytes", next.CPU(), next.Peak())
	}
	if pinned := slices.Collect(next.Pinned().All()); !slices.Equal(pinned, limits.CPUs) || next.MemLimit() != limits.Mem {
		t.Errorf("the next job has processors %v and %d bytes", pinned, next.MemLimit())
	}
}

func TestSpareIsNotForOtherLimits(t *testing.T) {
	tree := legacyTree(t)
	others := []Limits{{Mem: 64 << 20}, {CPUs: tree.CPUs()[:1]}}
	if tree.Devices {
		others = append(others, Limits{Deny: []Device{{1, 7}}})
	}
	for _, limits := range others {
		first := used(t, tree, limits, ":")
		was := inode(t, first)
		shed(t, first)
		var spare Spare
		if !spare.Keep(tree, first, limits) {
			t.Fatal("the group was not kept")
		}
		next, err := spare.Create(tree, "next", Limits{})
		if err != nil {
			t.Fatal(err)
		}
		if inode(t, next) == was {
			t.Errorf("a job without limits has the group of one with %+v", limits)
		}
		if err := next.Remove(); err != nil {
			t.Fatal(err)
		}
		expectNoGroups(t, tree)
	}
}

func TestGroupWithATraceIsNotKept(t *testing.T) {
	shared, err := os.MkdirTemp("/dev/shm", "torsion-test")
	if err != nil {
		t.Skip(err)
	}
	defer os.RemoveAll(shared)
	for name, line := range map[string]string{
		"shared memory":     "echo >" + filepath.Join(shared, "small"),
		"a kill for memory": take20MB,
	} {
		t.Run(name, func(t *testing.T) {
			tree := legacyTree(t)
			limits := Limits{Mem: 8 << 20}
			g := used(t, tree, limits, line)
			shed(t, g)
			if new(Spare).Keep(tree, g, limits) {
				t.Error("the group was kept")
			}
		})
	}
}

func TestSpareOfAKilledSupervisorIsRemoved(t *testing.T) {
	tree := legacyTree(t)
	first := used(t, tree, Limits{}, ":")
	shed(t, first)
	var spare Spare
	if !spare.Keep(tree, first, Limits{}) {
		t.Fatal("the group was not kept")
	}
	tree.RemoveSpares()
	expectNoGroups(t, tree)
	if _, err := spare.Create(tree, "next", Limits{}); err != nil {
		t.Errorf("a supervisor that was alive cannot do without: %v", err)
	}
}

func expectNoGroups(t *testing.T, tree Tree) {
	t.Helper()
	for _, dir := range tree.Base.Legacy {
		if names := tree.namesIn(dir); len(names) > 0 {
			t.Errorf("%s still has %q", dir, names)
		}
	}
}
