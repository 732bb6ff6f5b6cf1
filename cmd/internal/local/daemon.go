package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstRestartDelay = 50 * time.Millisecond
	maxRestartDelay   = time.Second
	stopTimeout       = 5 * time.Second
)

// daemon is a process that is started again whenever it dies.
type daemon struct {
	name      string
	argv      []string
	files     string // with .pid and .log
	inherited []*os.File
	// before runs ahead of each start.
	before func(context.Context) error

	cancel  context.CancelFunc
	ended   chan struct{}
	failure atomic.Pointer[error] // the last one
}

func (c *cluster) startDaemon(d *daemon) *daemon {
	var ctx context.Context
	ctx, d.cancel = context.WithCancel(context.Background())
	d.ended = make(chan struct{})
	go func() {
		defer close(d.ended)
		defer os.Remove(d.files + ".pid")
		runtime.LockOSThread() // the daemon is told when the thread that started it ends
		delays := backoff.ExponentialBackOff{InitialInterval: firstRestartDelay, Multiplier: 2, MaxInterval: maxRestartDelay}
		for {
			began := time.Now()
			err := d.runOnce(ctx)
			var exit *exec.ExitError
			if ctx.Err() != nil || errors.As(err, &exit) && exit.ExitCode() == ShutDownStatus {
				return
			}
			d.failure.Store(&err)
			c.say("%s ended (%v); starting it again", d.name, err)
			if time.Since(began) > maxRestartDelay {
				delays.Reset()
			}
			time.Sleep(delays.NextBackOff())
		}
	}()
	return d
}

// runOnce returns why the process ended, never nil.
func (d *daemon) runOnce(ctx context.Context) error {
	if d.before != nil {
		if err := d.before(ctx); err != nil {
			return err
		}
	}
	log, err := os.OpenFile(d.files+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, d.argv[0], d.argv[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = log, log, d.inherited, detached()
	cmd.Env = append(os.Environ(), "NOTIFY_SOCKET=") // a service manager above us is not theirs
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, stopTimeout
	if err := cmd.Start(); err != nil {
		return err
	}
	// By rename, so that whoever reads the file to kill the daemon never finds it empty.
	pid := d.files + ".pid"
	err = errors.Join(os.WriteFile(pid+"~", fmt.Appendln(nil, cmd.Process.Pid), 0o644), os.Rename(pid+"~", pid))
	if err = errors.Join(err, cmd.Wait()); err == nil {
		return errors.New("exit status 0")
	}
	return err
}

func (d *daemon) stop() {
	d.cancel()
	<-d.ended
}

// trouble explains a daemon that has died, with the end of its log, or is nil.
func (d *daemon) trouble() error {
	failure := d.failure.Load()
	if failure == nil {
		return nil
	}
	log, _ := os.ReadFile(d.files + ".log") // there is none if it never started
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%s did not start: %w\n%s", d.name, *failure, strings.Join(lines[max(0, len(lines)-10):], "\n"))
}
