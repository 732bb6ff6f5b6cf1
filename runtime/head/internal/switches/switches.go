// Package switches runs the site's scripts that switch nodes off and on.
package switches

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/internal/hook"
)

// onAtOnce bounds the on scripts that run together.
const onAtOnce = 64

// Runner runs each script in a goroutine of its own.
type Runner struct {
	dir   string
	ended func(s power.Switch, failure string)
	log   zerolog.Logger
	slots *semaphore.Weighted

	running sync.Map // by power.Switch
	all     sync.WaitGroup
}

// New makes a runner that writes scripts to dir, and calls ended after each. failure is empty for one that has succeeded.
func New(dir string, ended func(s power.Switch, failure string), log zerolog.Logger) *Runner {
	return &Runner{dir: dir, ended: ended, log: log, slots: semaphore.NewWeighted(onAtOnce)}
}

// Start does not wait. It passes over a switch that is still running. Scripts are killed when ctx ends.
func (r *Runner) Start(ctx context.Context, s power.Switch) {
	_, again := r.running.LoadOrStore(s, true)
	if again {
		return
	}
	r.all.Go(func() {
		failure := ""
		err := r.run(ctx, s)
		r.running.Delete(s)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			failure = err.Error()
		}
		r.log.Info().Str("host", s.Node).Bool("on", s.On).Err(err).Msg("power script ended")
		r.ended(s, failure)
	})
}

// Wait returns when no script runs.
func (r *Runner) Wait() { r.all.Wait() }

func (r *Runner) run(ctx context.Context, s power.Switch) error {
	if s.On {
		if err := r.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		defer r.slots.Release(1)
	}
	ctx, cancel := context.WithTimeout(ctx, s.Script.Timeout.Std())
	defer cancel()
	dir, err := os.MkdirTemp(r.dir, "power-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	words, err := hook.Command(s.Script, filepath.Join(dir, "script"), false)
	if err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, words[0], append(words[1:], s.Node)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin", "HOME=/root", "LANG=C", "TORSION_NODE=" + s.Node}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("it did not finish in %s", s.Script.Timeout.Std())
	}
	if line := lastLine(output); line != "" {
		return fmt.Errorf("%w: %.200s", err, hook.Censor(s.Script, line, false))
	}
	return err
}

// lastLine is that of the first 64 KiB.
func lastLine(output *os.File) string {
	text, _ := io.ReadAll(io.NewSectionReader(output, 0, 64<<10)) // any part is of use
	lines := strings.TrimSpace(string(text))
	return lines[strings.LastIndexByte(lines, '\n')+1:]
}
