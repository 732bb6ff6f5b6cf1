package process

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var resources = map[string]int{
	"as": unix.RLIMIT_AS, "core": unix.RLIMIT_CORE, "cpu": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA,
	"fsize": unix.RLIMIT_FSIZE, "locks": unix.RLIMIT_LOCKS, "memlock": unix.RLIMIT_MEMLOCK, "msgqueue": unix.RLIMIT_MSGQUEUE,
	"nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC, "rtprio": unix.RLIMIT_RTPRIO,
	"sigpending": unix.RLIMIT_SIGPENDING, "stack": unix.RLIMIT_STACK,
}

// defaultLimits is what the unit of TORQUE's mom sets.
var defaultLimits = map[int]uint64{
	unix.RLIMIT_NOFILE:  32768,
	unix.RLIMIT_STACK:   12 << 20,
	unix.RLIMIT_MEMLOCK: spec.Unlimited,
}

// RaiseToDefaults raises this process's soft limits to the least that a job gets, as far as
// the hard limits allow. Children inherit them, so that the defaults cost a job's start nothing.
func RaiseToDefaults() error {
	restoreOpenFiles()
	for resource, least := range defaultLimits {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			return err
		}
		limit.Cur = max(limit.Cur, min(least, limit.Max))
		// After this call, Go no longer resets the limit on open files in children.
		if err := syscall.Setrlimit(resource, &limit); err != nil {
			return err
		}
	}
	return nil
}

// restoreOpenFiles puts back the limit on open files that this process was started with, which Go has
// raised and will not tell. Exec restores it before it fails.
func restoreOpenFiles() { _ = syscall.Exec("", nil, nil) }

// Allowance is the site's limits, as far as this host grants them.
type Allowance struct {
	limits []rlimit
	// before is what this process had of the limits that it has raised.
	before []rlimit
}

// Allow raises this process's hard limits to those wanted, because a child that has become the user cannot.
// A limit that cannot be raised stays at the most that can be had, and there is an error for each.
func Allow(wanted []spec.ProcessLimit) (a Allowance, shortfalls []error) {
	for _, w := range wanted {
		resource := resources[w.Name]
		hard := w.Hard
		if resource == unix.RLIMIT_NOFILE && hard == spec.Unlimited {
			hard = mostOpenFiles()
		}
		granted, err := a.raise(resource, hard)
		if err != nil {
			shortfalls = append(shortfalls, fmt.Errorf("mom.ulimits.%s is %s, not %s: cannot raise the hard limit: %w",
				w.Name, limitText(granted), limitText(w.Hard), err))
		}
		a.limits = append(a.limits, rlimit{resource, syscall.Rlimit{Cur: min(w.Soft, granted), Max: granted}})
	}
	return a, shortfalls
}

func (a *Allowance) raise(resource int, hard uint64) (granted uint64, err error) {
	var own syscall.Rlimit
	_ = syscall.Getrlimit(resource, &own) // it fails only for an unknown resource
	if hard <= own.Max {
		return hard, nil
	}
	if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: own.Cur, Max: hard}); err != nil {
		return own.Max, err
	}
	a.before = append(a.before, rlimit{resource, own})
	return hard, nil
}

// Release lowers this process's limits again, so that the next job does not inherit them.
func (a Allowance) Release() (err error) {
	for _, l := range a.before {
		err = errors.Join(err, syscall.Setrlimit(l.resource, &l.Rlimit))
	}
	return err
}

// mostOpenFiles stands for "unlimited", which the kernel refuses for open files.
func mostOpenFiles() uint64 {
	most, err := strconv.ParseUint(strings.TrimSpace(string(proc.ReadFile("/proc/sys/fs/nr_open"))), 10, 64)
	if err != nil {
		return 1 << 20 // the kernel's default
	}
	return most
}

func limitText(value uint64) string {
	if value == spec.Unlimited {
		return "unlimited"
	}
	return strconv.FormatUint(value, 10)
}
