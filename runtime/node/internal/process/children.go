package process

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Child is a process that has been started.
type Child struct {
	PID int
	// OnEnd, if set, is called when the child is reaped.
	OnEnd func()

	ended  bool
	status syscall.WaitStatus
}

// Ended reports whether the child, which may be nil, has been reaped.
func (c *Child) Ended() bool { return c != nil && c.ended }

// Running reports whether there is a child that has not been reaped.
func (c *Child) Running() bool { return c != nil && !c.ended }

// Exit is how the child has ended.
func (c *Child) Exit() job.Exit {
	if c.status.Signaled() {
		return job.Exit{Kind: job.ExitSignalled, Signal: int(c.status.Signal())}
	}
	return job.Exit{Code: c.status.ExitStatus()}
}

// ExitStatus is what a shell would report.
func (c *Child) ExitStatus() int {
	if c.status.Signaled() {
		return 128 + int(c.status.Signal())
	}
	return c.status.ExitStatus()
}

// Children is all the children of this process. One goroutine uses it, and nothing
// else in the program may start or wait for a process.
type Children struct {
	// Reaped hears of each child that ends, adopted orphans too.
	Reaped func(syscall.WaitStatus, *syscall.Rusage)
	// Warn hears of trouble that did not prevent a start.
	Warn func(error)

	started  []*Child
	noneLeft bool
}

// Start starts a process.
func (c *Children) Start(s Spec) (*Child, error) {
	pid, err := s.start()
	if pid == 0 {
		return nil, err
	}
	if err != nil {
		c.Warn(fmt.Errorf("after starting process %d: %w", pid, err))
	}
	child := &Child{PID: pid}
	c.started = append(c.started, child)
	c.noneLeft = false
	return child, nil
}

// Reap collects the children that have ended.
func (c *Children) Reap() {
	for {
		var status syscall.WaitStatus
		var used syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &used)
		c.noneLeft = errors.Is(err, syscall.ECHILD)
		if pid <= 0 {
			return
		}
		c.Reaped(status, &used)
		i := slices.IndexFunc(c.started, func(child *Child) bool { return child.PID == pid })
		if i < 0 {
			continue
		}
		child := c.started[i]
		c.started = slices.Delete(c.started, i, i+1)
		child.ended = true
		child.status = status
		if child.OnEnd != nil {
			child.OnEnd()
		}
	}
}

// NoneLeft reports whether the last Reap found no child, and none has been started since.
func (c *Children) NoneLeft() bool { return c.noneLeft }
