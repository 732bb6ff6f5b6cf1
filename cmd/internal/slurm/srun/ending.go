package srun

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

const (
	// lastWordWait is how long srun waits for a node that has nothing left to do but answer.
	lastWordWait = 10 * time.Second
	// endingWait is how long after its own TERM srun may hear that the whole job has had one.
	endingWait = 250 * time.Millisecond
	// defaultKillDelay is between TERM and KILL, for a job that has none.
	defaultKillDelay = 2 * time.Second
)

// ending is how a step is ending, and with what result.
type ending struct {
	worst job.Exit
	used  job.StepResult
	// cause is set once srun has begun to end the tasks, and killed once it has sent KILL.
	cause  job.ExitKind
	killed bool
	// fixed, if not 0, is srun's status whatever becomes of the tasks.
	fixed int
	// jobEnding says that the whole job has had TERM.
	jobEnding   bool
	interrupted time.Time
	// onAlarm is what to do when alarm rings. There is one at a time.
	alarm   <-chan time.Time
	onAlarm func()
}

func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 16)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the write fails instead
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	return signals
}

func isFatal(s os.Signal) bool {
	return s == syscall.SIGTERM || s == syscall.SIGINT || s == syscall.SIGHUP || s == syscall.SIGQUIT
}

func (r *run) after(delay time.Duration, do func()) { r.alarm, r.onAlarm = time.After(delay), do }

func (r *run) signalTasks(s syscall.Signal) {
	for _, n := range r.nodes {
		if !n.done {
			n.offer(step.Order{Signal: int(s)})
		}
	}
}

func (r *run) onSignal(s syscall.Signal) {
	switch {
	case s == syscall.SIGWINCH:
		if r.plan.terminal != nil {
			r.nodes[r.plan.nodeOf[0]].offer(step.Order{Resize: terminalSize()})
		}
	case !isFatal(s), s == syscall.SIGINT && r.passInterrupt:
		r.signalTasks(s)
	case s == syscall.SIGINT && !r.quitOnInterrupt && time.Since(r.interrupted) > time.Second:
		r.interrupted = time.Now()
		r.sayf("interrupt (one more within 1 sec to abort)")
	case r.killed:
	case s == syscall.SIGINT:
		r.sayf("sending Ctrl-C to StepId=%s", r.plan.name())
		r.stop(job.ExitStopped, s)
	default:
		r.after(endingWait, r.terminate)
	}
}

// terminate kills the tasks, unless it is the whole job that ends: they then have its grace.
func (r *run) terminate() {
	if r.jobEnding {
		r.cause = cmp.Or(r.cause, job.ExitStopped)
		r.signalTasks(syscall.SIGTERM)
		return
	}
	r.sayf("forcing job termination")
	r.stop(job.ExitStopped, syscall.SIGKILL)
}

// stop ends the tasks: with the signal, later with KILL, and at last by giving up on nodes that do not answer.
func (r *run) stop(cause job.ExitKind, s syscall.Signal) {
	if r.killed || r.cause != "" && s != syscall.SIGKILL {
		return
	}
	r.cause = cmp.Or(r.cause, cause)
	r.signalTasks(s)
	if s != syscall.SIGKILL {
		delay := defaultKillDelay
		if own := r.plan.Job.KillDelay; own != nil {
			delay = own.Std()
		}
		r.after(delay, func() { r.stop(cause, syscall.SIGKILL) })
		return
	}
	r.killed = true
	r.after(lastWordWait, func() {
		r.errorf("Timed out waiting for job step to complete")
		r.worst = worse(r.worst, job.Exit{Kind: job.ExitSignalled, Signal: job.SignalKill})
		r.busy = 0
	})
}

func (r *run) cancelled() {
	if !r.killed {
		r.restore()
		r.errorf("*** STEP %s CANCELLED ***", r.plan.name())
		r.stop(job.ExitStopped, syscall.SIGKILL)
	}
}

// abort ends an MPI world that cannot go on. The status is that of its cause, not of the tasks that are then killed.
func (r *run) abort(a step.Abort) {
	if r.cause != "" || r.jobEnding {
		return
	}
	r.errorf("%s: ending step %s", a.Reason, r.plan.name())
	r.fixed = cmp.Or(r.status(), a.Code&0xff, 1)
	r.stop(job.ExitSignalled, syscall.SIGKILL)
}

func (r *run) loseOutput(err error) {
	if r.fixed != 0 {
		return
	}
	r.fixed = 128 + int(syscall.SIGPIPE)
	if !errors.Is(err, syscall.EPIPE) {
		r.fixed = 1
		r.errorf("%v", err)
	}
	r.stop(job.ExitStopped, syscall.SIGKILL)
}

// lose gives up a node whose channel has ended before its tasks were done.
func (r *run) lose(n *node, err error) {
	r.restore()
	r.errorf("%s: %v", n.host, cmp.Or(err, errors.New("the step has ended there")))
	r.worst = worse(r.worst, job.Exit{Kind: job.ExitSignalled, Signal: job.SignalKill})
	r.markDone(n)
	if !r.Given.FaultTolerant {
		r.stop(job.ExitLost, syscall.SIGKILL)
	}
}

// worse ranks any signal above any code.
func worse(a, b job.Exit) job.Exit {
	if cmp.Or(cmp.Compare(a.Signal, b.Signal), cmp.Compare(a.Code, b.Code)) < 0 {
		return b
	}
	return a
}

func (r *run) noteExits(n *node, exits []step.Exit) {
	if len(exits) == 0 {
		return
	}
	var kinds []job.Exit
	failed := map[job.Exit][]int{}
	for _, e := range exits {
		r.worst = worse(r.worst, e.Exit)
		if e.Rank == 0 {
			r.restore()
		}
		if e.Succeeded() {
			continue
		}
		if failed[e.Exit] == nil {
			kinds = append(kinds, e.Exit)
		}
		failed[e.Exit] = append(failed[e.Exit], e.Rank)
	}
	for _, exit := range kinds {
		r.errorf("%s: %s: %s", n.host, taskList(failed[exit]), exitWords(exit))
	}
	if r.firstExit == nil {
		r.firstExit = &exits[0]
		r.startWait()
	}
	if len(kinds) > 0 && r.killOnBadExit && !r.jobEnding {
		r.stop(job.ExitSignalled, syscall.SIGTERM)
	}
}

func (r *run) startWait() {
	if r.wait == 0 || r.alarm != nil {
		return
	}
	r.after(r.wait, func() {
		r.sayf("First task exited %.0fs ago", r.wait.Seconds())
		r.stop(job.ExitStopped, syscall.SIGKILL)
	})
}

func taskList(ranks []int) string {
	if len(ranks) == 1 {
		return fmt.Sprintf("task %d", ranks[0])
	}
	return "tasks " + idset.Of(ranks...).String()
}

func exitWords(e job.Exit) string {
	if e.Signal == 0 {
		return fmt.Sprintf("Exited with exit code %d", e.Code)
	}
	words := syscall.Signal(e.Signal).String()
	return strings.ToUpper(words[:1]) + words[1:]
}

func (r *run) status() int {
	if r.worst.Signal != 0 {
		return cmp.Or(r.fixed, 128+r.worst.Signal)
	}
	return cmp.Or(r.fixed, r.worst.Code)
}

// result is the step's record. A cause of ExitSignalled stands for a step that a task's own failure has ended.
func (r *run) result() job.StepResult {
	result := r.used
	result.Exit = r.worst
	switch {
	case r.cause == job.ExitSignalled && r.fixed != 0:
		result.Exit = job.Exit{Code: r.fixed}
	case r.cause != "" && r.cause != job.ExitSignalled:
		result.Exit.Kind = r.cause
	case r.jobEnding && !r.worst.Succeeded():
		result.Exit.Kind = job.ExitStopped
	}
	return result
}
