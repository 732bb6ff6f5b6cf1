package process

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// ImposeOnLogin gives sshd's process for a connection the limits that a child of this one would get.
// That on a file's size is left out, because sshd would die of it when it writes lastlog.
func (l Limits) ImposeOnLogin(pid int) error {
	var limits []rlimit
	for resource := range defaultLimits {
		own := rlimit{resource: resource}
		if err := syscall.Getrlimit(resource, &own.Rlimit); err != nil {
			return err
		}
		limits = append(limits, own)
	}
	for _, limit := range append(limits, l.list()...) {
		if limit.resource == unix.RLIMIT_FSIZE {
			continue
		}
		if err := limit.impose(pid); err != nil {
			return err
		}
	}
	return setNice(pid, l.Nice)
}

// impose keeps to the process's hard limit where the host does not allow raising it.
func (l rlimit) impose(pid int) error {
	err := unix.Prlimit(pid, l.resource, &unix.Rlimit{Cur: l.Cur, Max: l.Max}, nil)
	if !errors.Is(err, unix.EPERM) {
		return err
	}
	var old unix.Rlimit
	if err := unix.Prlimit(pid, l.resource, nil, &old); err != nil {
		return err
	}
	return unix.Prlimit(pid, l.resource, &unix.Rlimit{Cur: min(l.Cur, old.Max), Max: min(l.Max, old.Max)}, nil)
}
