package cgroup

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// Group is a cgroup: its folder in version 2, or in version 1 its folder for each controller.
type Group struct {
	Unified string            `json:"unified,omitempty"`
	Legacy  map[string]string `json:"legacy,omitempty"`
}

// IsZero reports whether there is no cgroup.
func (g Group) IsZero() bool { return g.Unified == "" && len(g.Legacy) == 0 }

func (g Group) dirs() []string {
	dirs := slices.Compact(slices.Sorted(maps.Values(g.Legacy)))
	if g.Unified != "" {
		dirs = append(dirs, g.Unified)
	}
	return dirs
}

// Join moves a running process in. It waits some 15 ms for the kernel, so jobs use Spawn.
func (g Group) Join(pid int) error {
	for _, dir := range g.dirs() {
		if err := write(dir, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}

// Spawn calls start, which must fork with attr, so that the child is born in the group.
// The caller must itself be in the group's parent.
func (g Group) Spawn(attr *syscall.SysProcAttr, start func() error) (err error) {
	if g.Unified != "" {
		fd, err := syscall.Open(g.Unified, syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return &os.PathError{Op: "open", Path: g.Unified, Err: err}
		}
		defer syscall.Close(fd)
		attr.UseCgroupFD, attr.CgroupFD = true, fd
		return start()
	}
	// A thread that moves only itself is spared the kernel's wait, and its child inherits the place.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, dir := range g.dirs() {
		if err := write(dir, "tasks", "0"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, write(filepath.Dir(dir), "tasks", "0")) }()
	}
	return start()
}

// PIDs lists the live processes.
func (g Group) PIDs() []int {
	text := read(cmp.Or(g.Unified, g.Legacy["memory"]), "cgroup.procs")
	pids := make([]int, 0, bytes.Count(text, []byte("\n")))
	for word := range bytes.FieldsSeq(text) {
		if pid, _ := strconv.Atoi(string(word)); pid > 0 && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Freeze stops every process, or lets them go on.
func (g Group) Freeze(frozen bool) error {
	unified, legacy := "0", "THAWED"
	if frozen {
		unified, legacy = "1", "FROZEN"
	}
	if g.Unified != "" {
		return write(g.Unified, "cgroup.freeze", unified)
	}
	return write(g.Legacy["freezer"], "freezer.state", legacy)
}

// Kill sends KILL to every process. Call it until PIDs is empty.
func (g Group) Kill() {
	if write(g.Unified, "cgroup.kill", "1") == nil {
		return
	}
	_ = g.Freeze(true) // if it can be had, it keeps a fork bomb from outrunning the loop
	for _, pid := range g.PIDs() {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
	}
	_ = g.Freeze(false)
}

// Remove deletes an empty group, if it exists.
func (g Group) Remove() error {
	var failed error
	for _, dir := range g.dirs() {
		if err := syscall.Rmdir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failed = &os.PathError{Op: "rmdir", Path: dir, Err: err}
		}
	}
	return failed
}

func write(dir, name, text string) error {
	if dir == "" {
		return errors.New("no controller for " + name)
	}
	return proc.WriteFile(filepath.Join(dir, name), text)
}

// read is empty for a file that this kernel or group does not have.
func read(dir, name string) []byte {
	if dir == "" {
		return nil
	}
	return proc.ReadFile(filepath.Join(dir, name))
}

func number(dir, name string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(string(read(dir, name))), 10, 64)
	return n
}
