package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

const (
	// outputWait is how long what a script or a task leaves running has to finish its output.
	outputWait = 5 * time.Second
	// filterWait is how long a filter has to finish once those who feed it are gone.
	filterWait = time.Second
)

// endProcesses sends TERM or the server's warning signal, to filters last, allows the grace, sends KILL, and returns only when nothing is left.
func (a *attempt) endProcesses() {
	a.meter.stop()
	a.meter.measure()
	a.publishLastReading()
	a.hangUpAttachments()
	if a.verdict.Cause == job.ScriptEnded {
		a.hangUpLogins()
		a.awaitLeftovers()
	}
	if a.processes.empty() {
		a.thaw()
		return
	}
	filters := a.processes.filters()
	staysOnTerminal := a.yielding && a.terminal != nil && len(a.Script) == 0 && a.processes.script.Running()
	switch {
	case a.grace == 0:
	case staysOnTerminal:
		a.warnTerminal(filters)
	default:
		a.processes.signalExcept(cmp.Or(a.warning, syscall.SIGTERM), filters)
		a.hangUp()
	}
	a.thaw()
	began := time.Now()
	grace := func() time.Duration { return a.grace } // a later order may shorten it
	if len(filters) > 0 {
		a.loop.Poll(grace, began, func() bool { return a.processes.onlyLeft(filters) })
		a.loop.Await(min(filterWait, a.grace-time.Since(began)), a.processes.empty)
		a.endFilters(filters)
	}
	a.loop.Poll(grace, began, a.processes.empty)
	if a.verdict.Cause == job.Stopped && a.grace > 0 && a.processes.script.Running() {
		a.verdict.Exit.Signal = job.SignalKill
	}
	a.killAll()
	a.meter.measure()
}

// warnTerminal leaves a preempted user the shell for the grace time. The programs below it get the warning signal.
func (a *attempt) warnTerminal(filters map[int]bool) {
	spared := map[int]bool{a.processes.script.PID: true}
	maps.Copy(spared, filters)
	a.processes.signalExcept(cmp.Or(a.warning, syscall.SIGTERM), spared)
	a.output.AddLine(a.Wording.Notice(fmt.Sprintf("this job is preempted, and ends in %s: save your work and exit", a.grace)))
}

func (a *attempt) thaw() {
	if a.limits.suspended {
		a.processes.freeze(false)
	}
}

// awaitLeftovers lets what the script has left running finish its output, as the tee of `exec > >(tee log)` must.
// A process that sleeps, and neither holds the job's output nor reads a pipe, is not waited for.
func (a *attempt) awaitLeftovers() {
	if a.processes.empty() {
		return
	}
	verdict := a.verdict
	finished := func() bool {
		if a.processes.empty() || a.abandoned || a.verdict != verdict {
			return true
		}
		// In this order: a filter that has just been forked is busy until it has made the pipe its input.
		return a.output.Ended(runfolder.Script) && !a.processes.anyBusy() && len(a.processes.filters()) == 0
	}
	if !a.loop.Poll(func() time.Duration { return outputWait }, time.Now(), finished) {
		a.addEvent(job.Event{Kind: job.EventLeftoversUnfinished, Duration: outputWait})
	}
	a.checkKernelLimits()
}

// endFilters sends TERM to those that have not finished. After a script that ended by itself, nothing else would tell the user.
func (a *attempt) endFilters(filters map[int]bool) {
	var names []string
	for _, p := range a.processes.list() {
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
	a.output.AddLine(a.Wording.Notice(text))
}

func (a *attempt) killAll() {
	began := time.Now()
	told := false
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for !a.processes.empty() {
		a.processes.kill()
		gone := a.loop.Await(pauses.NextBackOff(), a.processes.empty)
		if !gone && !told && time.Since(began) > 10*time.Second {
			a.addEvent(job.Event{Kind: job.EventProcessesUnkillable, Count: len(a.processes.list())})
			a.publish()
			told = true
		}
	}
}

// cleanUp removes all but the run folder.
func (a *attempt) cleanUp() {
	a.closeStreams()
	a.closeOutput()
	a.limits.alarm.Close()
	err := errors.Join(a.removeCgroup(), a.removeSurroundings(), a.removeTmpDir())
	if err != nil {
		a.addEvent(job.Event{Kind: job.EventCleanUpFailed, Detail: err.Error()})
	}
	a.processes.children.Reap()
}

func (a *attempt) removeTmpDir() error {
	if !a.madeTmp {
		return nil
	}
	if a.short() && a.reserve.KeepTmpDir(a.Folder, a.TmpDir, a.tmpAsMade) {
		return nil
	}
	return runfolder.RemoveTree(a.TmpDir)
}

func (a *attempt) removeCgroup() error {
	group := a.processes.group
	// The kernel can take a moment to let go of a process that has ended.
	err := group.Remove()
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for pause := pauses.NextBackOff(); err != nil && pause < time.Second; pause = pauses.NextBackOff() {
		a.loop.Await(pause, func() bool { return false })
		err = group.Remove()
	}
	return err
}
