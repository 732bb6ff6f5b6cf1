//go:build soak

package soak

import (
	"context"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// daemon is a real server or mom. It is started again whenever it ends, as systemd would.
type daemon struct {
	name string
	disk disk
	// log is on another disk.
	log      string
	inherits []*os.File
	process  atomic.Pointer[os.Process]
}

func (d *daemon) keepRunning(ctx context.Context, t *testing.T, program string, args ...string) {
	log, err := os.Create(d.log)
	if err != nil {
		t.Error(err)
		return
	}
	defer log.Close()
	for ctx.Err() == nil {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Stderr = log
		cmd.ExtraFiles = d.inherits
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		err := cmd.Start()
		if err != nil {
			if ctx.Err() == nil {
				t.Error(err)
			}
			return
		}
		d.process.Store(cmd.Process)
		_ = cmd.Wait() // the status is looked at below
		if !cmd.ProcessState.Exited() {
			continue
		}
		// Status 1 is a refusal to start, as on a full disk. A panic has 2.
		if cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%s ended with %v", d.name, cmd.ProcessState)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (d *daemon) signal(s syscall.Signal) {
	_ = d.process.Load().Signal(s) // it may be between two lives
}

func (d *daemon) kill() { d.signal(syscall.SIGKILL) }

func (d *daemon) pause(span time.Duration) {
	d.signal(syscall.SIGSTOP)
	time.Sleep(span)
	d.signal(syscall.SIGCONT)
}
