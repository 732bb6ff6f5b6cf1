package supervisor

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

const (
	// outputWait is how long what a script or a task leaves running has to finish its output.
	outputWait = 5 * time.Second
	// filterWait is how long a filter has to finish once those who feed it are gone.
	filterWait = time.Second
	// lookEvery is how often a condition that no event announces is tested.
	lookEvery = 50 * time.Millisecond
)

// awaitLeftovers lets what the script has left running finish its output, as the tee of `exec > >(tee log)` must.
// A process that sleeps, and neither holds the job's output nor reads a pipe, is not waited for.
func (a *attempt) awaitLeftovers() {
	if a.empty() {
		return
	}
	pipes := a.pipesOf(runfolder.Script)
	verdict := a.verdict
	finished := func() bool {
		if a.empty() || a.abandoned || a.verdict != verdict {
			return true
		}
		// In this order: a filter that has just been forked is busy until it has made the pipe its input.
		return allEnded(pipes) && !a.anyBusy() && len(a.filters()) == 0
	}
	if !a.poll(func() time.Duration { return outputWait }, time.Now(), finished) {
		a.note("processes that the script left running had not finished after %s", outputWait)
	}
	a.checkKernelLimits()
}

func (a *attempt) anyBusy() bool {
	for p := range a.processes {
		if p.Busy {
			return true
		}
	}
	return false
}

// poll is await for a condition that may come true without an event, and a limit that may change.
func (a *attempt) poll(limit func() time.Duration, since time.Time, done func() bool) bool {
	for time.Since(since) < limit() {
		if a.await(min(lookEvery, limit()-time.Since(since)), done) {
			return true
		}
	}
	return done()
}

// filters is the processes that end by themselves when their input does, and would lose data if they were ended first.
// While the script runs, those are the ones that its own output passes through. Afterwards it is all that read a pipe.
func (a *attempt) filters() map[int]bool {
	if a.script == nil {
		return nil
	}
	readers := map[proc.Pipe][]int{}
	for p := range a.processes {
		pipe, ok := proc.PipeAt(p.PID, 0)
		if ok && pipe != a.scriptInput {
			readers[pipe] = append(readers[pipe], p.PID)
		}
	}
	filters := map[int]bool{}
	if a.script.ended {
		for _, pids := range readers {
			for _, pid := range pids {
				filters[pid] = true
			}
		}
		return filters
	}
	for writers := []int{a.script.pid}; len(writers) > 0; writers = writers[1:] {
		for fd := 1; fd <= 2; fd++ {
			pipe, _ := proc.PipeAt(writers[0], fd)
			for _, pid := range readers[pipe] {
				filters[pid] = true
				writers = append(writers, pid)
			}
			delete(readers, pipe)
		}
	}
	delete(filters, a.script.pid)
	return filters
}

// endFilters sends TERM to those that have not finished. After a script that ended by itself, nothing else would tell the user.
func (a *attempt) endFilters(filters map[int]bool) {
	var names []string
	for p := range a.processes {
		if filters[p.PID] && !p.Zombie {
			names = append(names, proc.Name(p.PID))
			_ = syscall.Kill(p.PID, syscall.SIGTERM) // it may have just ended
		}
	}
	if len(names) == 0 || a.verdict.Cause != job.ScriptEnded {
		return
	}
	slices.Sort(names)
	names = slices.Compact(names)
	text := fmt.Sprintf("ended %q, still reading a pipe %s after the script; its output may be incomplete",
		strings.Join(names[:min(len(names), 8)], ", "), outputWait)
	a.note("%s", text)
	a.say("=>> PBS: %s", text)
}

// onlyLeft reports whether the job has no live process but those.
func (a *attempt) onlyLeft(those map[int]bool) bool {
	for p := range a.processes {
		if !p.Zombie && !those[p.PID] {
			return false
		}
	}
	return true
}
