// Package health runs the site's health checks on a node.
package health

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/internal/hook"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Monitor runs the checks, each in a goroutine of its own.
type Monitor struct {
	Node string
	// Dir is where checks that are given as text are written.
	Dir string
	// SkipMissing lets a check pass whose file does not exist.
	SkipMissing bool
	// Changed is called when Failures has a new answer. It must not wait.
	Changed func()
	Log     zerolog.Logger

	mu     sync.Mutex
	checks map[string]*check
}

type check struct {
	spec.HealthCheck
	name   string
	env    []string
	cancel context.CancelFunc
	again  chan struct{} // cuts the interval short

	// These are under the monitor's lock.
	failure string
	next    chan struct{} // closed once the next run to begin has a verdict
}

// Configure starts the checks that are new or changed, and stops those that have changed or gone.
func (h *Monitor) Configure(ctx context.Context, site spec.Mom) {
	env := jobenv.Base(site.Environment)
	env["TORSION_NODE"] = h.Node

	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.checks
	h.checks = map[string]*check{}
	for name, declared := range site.HealthChecks {
		was := old[name]
		if was != nil && was.HealthCheck == declared && slices.Equal(was.env, env.List()) {
			h.checks[name] = was
			delete(old, name)
			continue
		}
		c := &check{HealthCheck: declared, name: name, env: env.List(), again: make(chan struct{}, 1), next: make(chan struct{})}
		if was != nil {
			c.failure = was.failure
		} else if old == nil { // a mom that starts must pass first; one in service stays so until a check fails
			c.failure = "has not finished yet"
		}
		var life context.Context
		life, c.cancel = context.WithCancel(ctx)
		h.checks[name] = c
		go h.repeat(life, c)
	}
	for _, c := range old {
		c.cancel()
	}
}

// Stop ends all checks.
func (h *Monitor) Stop() { h.Configure(context.Background(), spec.Mom{}) }

// Failures is why the node is unfit, or "".
func (h *Monitor) Failures() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var failures []string
	for _, c := range h.checks {
		if c.failure != "" {
			failures = append(failures, fmt.Sprintf("health check %s: %s", c.name, c.failure))
		}
	}
	slices.Sort(failures)
	return strings.Join(failures, "; ")
}

// Recheck runs the wanted checks now. If there are any, it returns why the node is unfit, or "".
func (h *Monitor) Recheck(ctx context.Context, wanted func(spec.HealthCheck) bool) string {
	runs := map[*check]chan struct{}{}
	h.mu.Lock()
	for _, c := range h.checks {
		if wanted(c.HealthCheck) {
			runs[c] = c.next
			select {
			case c.again <- struct{}{}:
			default: // it has been asked already
			}
		}
	}
	h.mu.Unlock()
	if len(runs) == 0 {
		return ""
	}
	for c, done := range runs {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(2 * c.Timeout.Std()): // a run may have been under way; one that hangs has failed by now
		}
	}
	return h.Failures()
}

func (h *Monitor) repeat(ctx context.Context, c *check) {
	record := func(failure string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if ctx.Err() == nil && c.failure != failure {
			h.Log.Info().Str("check", c.name).Str("failure", failure).Bool("passes", failure == "").Msg("health")
			c.failure = failure
			h.Changed()
		}
	}
	for ctx.Err() == nil {
		h.mu.Lock()
		this := c.next
		c.next = make(chan struct{})
		h.mu.Unlock()
		// A check that cannot even be killed fails on time, and is not started again until it has gone.
		late := fmt.Sprintf("did not finish in %s", c.Timeout.Std())
		limit, cancel := context.WithTimeout(ctx, c.Timeout.Std())
		onTime := context.AfterFunc(limit, func() { record(late) })
		failure := h.run(limit, c)
		if onTime() {
			record(failure)
		}
		cancel()
		close(this)
		select {
		case <-ctx.Done():
		case <-c.again:
		case <-time.After(c.Interval.Std()):
		}
	}
}

// run returns why the check fails: an exit status other than 0, or, as in TORQUE, a line that starts with ERROR.
func (h *Monitor) run(ctx context.Context, c *check) (failure string) {
	untimed := c.Hook
	untimed.Timeout = resource.MaxDuration // giving up on a path that hangs would leave one more thread in it each time
	words, err := hook.Command(untimed, filepath.Join(h.Dir, "check-"+url.PathEscape(c.name)), h.SkipMissing)
	if err != nil {
		return err.Error()
	} else if words == nil {
		return ""
	}
	var out firstBytes
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", c.env, &out, &out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 200 * time.Millisecond // a daemon that it starts may keep the pipe
	err = cmd.Run()
	last := ""
	for line := range strings.Lines(strings.TrimSpace(hook.Censor(c.Hook, string(out), h.SkipMissing))) {
		last = fmt.Sprintf("%.200s", strings.TrimSpace(line))
		if strings.HasPrefix(last, "ERROR") {
			return last
		}
	}
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return ""
	}
	return cmp.Or(last, err.Error())
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (h *firstBytes) Write(p []byte) (int, error) {
	const most = 64 << 10
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}
