package supervisor

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/internal/slack"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// command is a process to start, in a session of its own.
type command struct {
	path  string
	args  []string
	env   runfolder.Variables
	dir   string
	files [3]*os.File
	// site runs as the supervisor's own user and outside the job's limits.
	site     bool
	terminal bool // its standard input becomes its controlling terminal
}

// child is a process that the supervisor has started.
type child struct {
	pid    int
	ended  bool
	status syscall.WaitStatus
	then   func() // called at its end, if set
}

func (c *child) done() bool { return c != nil && c.ended }

func (c *child) exit() job.Exit {
	if c.status.Signaled() {
		return job.Exit{Kind: job.ExitSignalled, Signal: int(c.status.Signal())}
	}
	return job.Exit{Code: c.status.ExitStatus()}
}

// exitStatus is what a shell would report.
func (c *child) exitStatus() int {
	if c.status.Signaled() {
		return 128 + int(c.status.Signal())
	}
	return c.status.ExitStatus()
}

// spawn does not use os/exec, because reap collects every child.
func (a *attempt) spawn(cmd command) (*child, error) {
	attr := &syscall.ProcAttr{Dir: cmd.dir, Env: cmd.env.List(), Sys: &syscall.SysProcAttr{Setsid: true, Setctty: cmd.terminal}}
	for _, f := range cmd.files {
		attr.Files = append(attr.Files, f.Fd())
	}
	var group cgroup.Group
	if !cmd.site {
		group, attr.Sys.Credential = a.group, a.User.Credential()
		defer syscall.Umask(syscall.Umask(a.Umask))
		if limits := a.rlimits(); limits != "" {
			cmd.path, cmd.args = "/proc/self/exe", append([]string{"torsion-node", LimitCommand, limits, cmd.path}, cmd.args...)
		}
	}
	c := new(child)
	var err error
	start := func() {
		err = group.Spawn(attr.Sys, func() (err error) {
			proc.WithHugePages(func() {
				slack.Punctually(func() { c.pid, err = syscall.ForkExec(cmd.path, cmd.args, attr) })
			})
			return err
		})
	}
	if cmd.site || a.Share.Mem > 0 {
		start()
	} else { // it was promised no memory, and others were
		refusal := proc.AsFirstToKill(start)
		if refusal != nil {
			a.note("cannot make the job the first to go when memory runs out: %v", refusal)
		}
	}
	runtime.KeepAlive(cmd.files)
	if c.pid == 0 {
		return nil, err
	} else if err != nil {
		a.note("after starting process %d: %v", c.pid, err)
	}
	a.children, a.childless = append(a.children, c), false
	return c, nil
}

// reap collects the children that have ended, among them the job's orphans.
func (a *attempt) reap() {
	for {
		var status syscall.WaitStatus
		var used syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &used)
		if a.childless = errors.Is(err, syscall.ECHILD); pid <= 0 {
			return
		}
		a.account(status, &used)
		if i := slices.IndexFunc(a.children, func(c *child) bool { return c.pid == pid }); i >= 0 {
			c := a.children[i]
			a.children = slices.Delete(a.children, i, i+1)
			if c.ended, c.status = true, status; c.then != nil {
				c.then()
			}
		}
	}
}
