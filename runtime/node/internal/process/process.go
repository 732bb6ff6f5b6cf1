// Package process starts and collects a supervisor's children. Script, terminal,
// task and hook are each a Spec, and Children.Start is the only way to start one.
package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/internal/slack"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/privatetmp"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// Spec describes a process. Each gets a session of its own.
type Spec struct {
	Path string
	// Args begins with the name that the program sees as its own.
	Args    []string
	Env     []string
	Dir     string
	Streams Streams
	// Extra, if set, is open at ExtraFD.
	Extra *os.File
	// Confinement is nil for a process of the site's, which has the caller's own rights and none of the job's limits.
	Confinement *Confinement
}

// Streams is a process's standard files. The caller still has to close them after the start.
type Streams struct {
	Stdin, Stdout, Stderr *os.File
	// Terminal makes Stdin the controlling terminal.
	Terminal bool
}

// Close closes the files, which may be nil or the same.
func (s Streams) Close() {
	for _, f := range []*os.File{s.Stdin, s.Stdout, s.Stderr} {
		f.Close()
	}
}

// Confinement is what makes a process part of a job. It is the same for all of the job's processes on a node.
type Confinement struct {
	User   asuser.Identity
	Umask  int
	Limits Limits
	Cgroup cgroup.Group
	// Mounts is nil for the host's own /tmp and /dev/shm.
	Mounts *privatetmp.Namespace
	// FirstToKill has the kernel choose the process, and its descendants, first when the node runs out of memory.
	FirstToKill bool
}

// start returns a pid of 0 if there is no process. It can return a pid and an error, if a step after the fork has failed.
func (s Spec) start() (pid int, err error) {
	if s.Confinement == nil || s.Confinement.Mounts == nil {
		return s.fork()
	}
	err = s.Confinement.Mounts.Do(func() (err error) {
		pid, err = s.fork()
		return err
	})
	return pid, err
}

// fork does not use os/exec, because Children.Reap collects every child.
func (s Spec) fork() (pid int, err error) {
	attr := &syscall.ProcAttr{
		Dir:   s.Dir,
		Env:   s.Env,
		Files: []uintptr{s.Streams.Stdin.Fd(), s.Streams.Stdout.Fd(), s.Streams.Stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: s.Streams.Terminal},
	}
	if s.Extra != nil {
		attr.Files = append(attr.Files, s.Extra.Fd())
	}
	defer runtime.KeepAlive(s)
	resume := slack.Suspend()
	defer resume()
	c := s.Confinement
	if c == nil {
		return syscall.ForkExec(s.Path, s.Args, attr)
	}
	path, args := c.Limits.wrap(s.Path, s.Args)
	attr.Sys.Credential = c.User.Credential()

	// Go can run no code between fork and exec, so the child inherits these from the caller.
	ownUmask := syscall.Umask(c.Umask)
	defer syscall.Umask(ownUmask)
	if c.FirstToKill {
		restore := proc.BecomeFirstToKill()
		defer func() {
			refusal := restore()
			if refusal != nil && pid != 0 {
				err = errors.Join(err, fmt.Errorf("cannot make the job the first to go when memory runs out: %w", refusal))
			}
		}()
	}
	err = c.Cgroup.Spawn(attr.Sys, func() (err error) {
		pid, err = syscall.ForkExec(path, args, attr)
		return err
	})
	return pid, err
}
