package cgroup

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Alarm hears when a version 1 group runs out of memory. There the kernel kills only one process.
//
// A group is also told when one above it runs out, which is no fault of its own. The kernel
// tells the parent first, so the group's own events are those that the parent has not had.
type Alarm struct {
	own    *os.File
	parent *os.File
	excess int64 // of the group's events over the parent's
}

// Alarm is nil in version 2, where the kernel kills all, and if it cannot be had. OutOfMemory still tells, a moment later.
func (g Group) Alarm() *Alarm {
	dir := g.Legacy["memory"]
	if dir == "" {
		return nil
	}
	a := &Alarm{parent: listen(filepath.Dir(dir)), own: listen(dir)}
	if a.parent == nil || a.own == nil {
		a.Close()
		return nil
	}
	return a
}

// listen returns a counter of the times that a group, or one above it, runs out of memory, or nil.
func listen(dir string) *os.File {
	control, err := os.Open(filepath.Join(dir, "memory.oom_control"))
	if err != nil {
		return nil
	}
	defer control.Close()
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	counter := os.NewFile(uintptr(fd), "memory events")
	if write(dir, "cgroup.event_control", fmt.Sprint(fd, control.Fd())) != nil {
		counter.Close()
		return nil
	}
	return counter
}

// Wait returns once the group has run out of memory at its own limit. It fails once the alarm is closed.
func (a *Alarm) Wait() error {
	parent, err := a.parent.SyscallConn()
	if err != nil {
		return err
	}
	count := make([]byte, 8)
	for a.excess <= 0 {
		if _, err := a.own.Read(count); err != nil {
			return err
		}
		a.excess += int64(binary.NativeEndian.Uint64(count))
		err := parent.Control(func(fd uintptr) {
			n, _ := unix.Read(int(fd), count) // it fails if there has been no event
			if n == len(count) {
				a.excess -= int64(binary.NativeEndian.Uint64(count))
			}
		})
		if err != nil {
			return err
		}
	}
	a.excess = 0
	return nil
}

// Close ends the alarm, which may be nil.
func (a *Alarm) Close() {
	if a != nil {
		a.own.Close()
		a.parent.Close()
	}
}
