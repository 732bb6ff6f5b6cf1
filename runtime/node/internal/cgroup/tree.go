// Package cgroup confines jobs with control groups, version 2 or 1. It writes
// only in the cgroup that it is given and below it.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// leaf is where a version 2 unit keeps the processes that belong to no job,
// since a cgroup whose children have controllers may hold none itself.
const leaf = "supervisors"

// probe names the group with which Probe tries things out.
const probe = "probe"

// Tree is where one mom's jobs get their cgroups. The zero Tree has none.
type Tree struct {
	Base Group `json:"base,omitzero"`
	// Prefix starts each name, because several moms may share a Base.
	Prefix  string `json:"prefix,omitempty"`
	Memory  bool   `json:"memory,omitempty"`
	Cpuset  bool   `json:"cpuset,omitempty"`
	Devices bool   `json:"devices,omitempty"`
}

// Of is the cgroups of a process, in every hierarchy that is mounted.
func Of(pid int) (Group, error) {
	membership, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup")
	if err != nil {
		return Group{}, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	return locate(string(membership), string(mounts)), err
}

func locate(membership, mounts string) Group {
	g := Group{Legacy: map[string]string{}}
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) != 3 {
			continue
		}
		for controller := range strings.SplitSeq(fields[1], ",") {
			if dir := mounted(mounts, controller, fields[2]); controller == "" {
				g.Unified = dir
			} else if dir != "" {
				g.Legacy[controller] = dir
			}
		}
	}
	return g
}

// mounted is the folder of a cgroup. No controller means version 2.
func mounted(mounts, controller, path string) (dir string) {
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, fs := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(fs) < 3 {
			continue
		}
		if controller == "" && fs[0] == "cgroup2" || fs[0] == "cgroup" && slices.Contains(strings.Split(fs[2], ","), controller) {
			if below, err := filepath.Rel(mount[3], path); err == nil && filepath.IsLocal(below) {
				dir = filepath.Join(mount[4], below)
			}
		}
	}
	return dir
}

// Delegated readies the cgroup of a unit with Delegate=yes, whose only process is idle.
// It returns the unit's cgroup, and the one that supervisors join to outlive the mom.
func Delegated(idle int) (base, home Group, err error) {
	if base, err = Of(idle); err != nil || base.Legacy["memory"] != "" || base.Unified == "" {
		return base, base, err
	}
	base.Unified = strings.TrimSuffix(base.Unified, "/"+leaf)
	home = Group{Unified: filepath.Join(base.Unified, leaf)}
	if err := errors.Join(os.MkdirAll(home.Unified, 0o755), home.Join(idle)); err != nil {
		return base, home, err
	}
	for _, controller := range []string{"+memory", "+cpuset"} {
		_ = write(base.Unified, "cgroup.subtree_control", controller) // Probe finds out which took
	}
	return base, home, nil
}

// Probe finds out what can be enforced below base, by trying it.
func Probe(base Group, prefix string) (Tree, error) {
	trees := []Tree{{Base: Group{Unified: base.Unified}, Prefix: prefix}}
	if base.Legacy["memory"] != "" {
		trees = slices.Insert(trees, 0, Tree{Base: Group{Legacy: base.Legacy}, Prefix: prefix})
	}
	var first error
	for _, t := range trees {
		err := t.try(Limits{})
		if err == nil {
			t.Memory = t.try(Limits{Mem: 1 << 30}) == nil
			t.Cpuset = t.try(Limits{CPUs: t.CPUs()}) == nil && len(t.CPUs()) > 0
			t.Devices = t.try(Limits{Deny: []Device{{1, 7}}}) == nil // /dev/full
			return t, nil
		}
		if first == nil {
			first = err
		}
	}
	return Tree{}, first
}

func (t Tree) try(l Limits) error {
	if t.Base.IsZero() {
		return errors.New("no cgroup file system is mounted")
	}
	_ = t.Group(probe).Remove() // left by a crash, if at all
	g, err := t.Create(probe, l)
	if err != nil {
		return err
	}
	// Starting a process in a version 2 cgroup takes Linux 5.7, and a sandbox may forbid it.
	if g.Unified != "" && l.Mem == 0 && l.CPUs == nil && l.Deny == nil {
		cmd := exec.Command("/bin/sh", "-c", ":")
		cmd.SysProcAttr = new(syscall.SysProcAttr)
		if err = g.Spawn(cmd.SysProcAttr, cmd.Start); err == nil {
			err = cmd.Wait()
		}
	}
	return errors.Join(err, g.Remove())
}

// Group is every cgroup that a job of this name may have, whether or not it exists.
func (t Tree) Group(name string) Group {
	return t.below(name, "memory", "cpuacct", "freezer", "cpuset", "devices")
}

func (t Tree) below(name string, controllers ...string) Group {
	if t.Base.Unified != "" {
		return Group{Unified: filepath.Join(t.Base.Unified, t.Prefix+name)}
	}
	g := Group{Legacy: map[string]string{}}
	for _, c := range controllers {
		if dir := t.Base.Legacy[c]; dir != "" {
			g.Legacy[c] = filepath.Join(dir, t.Prefix+name)
		}
	}
	return g
}

func (t Tree) groupFor(name string, l Limits) Group {
	controllers := []string{"memory", "cpuacct", "freezer"}
	if l.CPUs != nil {
		controllers = append(controllers, "cpuset")
	}
	if l.Deny != nil {
		controllers = append(controllers, "devices")
	}
	return t.below(name, controllers...)
}

// Create makes a job's cgroup.
func (t Tree) Create(name string, l Limits) (Group, error) {
	g := t.groupFor(name, l)
	var err error
	for _, dir := range g.dirs() {
		if err == nil {
			err = os.Mkdir(dir, 0o755)
		}
	}
	if err == nil {
		err = g.limit(l)
	}
	if err != nil {
		_ = g.Remove() // the cause is what matters
		return Group{}, fmt.Errorf("make a cgroup: %w", err)
	}
	return g, nil
}
