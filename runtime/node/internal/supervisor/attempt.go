package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/hook"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
	"github.com/torsion-hpc/torsion/runtime/node/internal/eventloop"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// attempt takes one node's part of an attempt through its stages, and decides how it ends.
// Only the goroutine in supervise touches it: the others go through its loop.
type attempt struct {
	*runfolder.Plan
	loop      *eventloop.Loop
	processes processSet
	output    capture.Capture
	meter     meter
	hooks     hookRunner
	limits    limitState

	progress link.Progress
	watchers []*link.Conn

	surroundings surroundings
	madeTmp      bool
	// tmpAsMade is the state of a TMPDIR that this supervisor has made.
	tmpAsMade unix.Stat_t
	reserve   *runfolder.Reserve
	// sent is the signals that the job has been sent on request.
	sent map[syscall.Signal]bool
	// messages are those that have yet to be added to the output.
	messages []api.Message
	// flood is set once the script's output has been stopped for filling the spool.
	flood *capture.FloodError

	hub          *hub.Hub // nil until there is a task or a terminal
	tasksStarted int
	tasks        []*process.Child
	steps        *stepBook // nil until there is a step
	terminal     *terminal
	display      *display
	attachments  map[hub.ID]*attachment
	// logins is sshd's process for each connection that has joined the job.
	logins []int

	// verdict, once set, ends the attempt; grace is then the time between TERM and KILL.
	verdict *job.Result
	grace   time.Duration
	// warning, if the server names one, is sent instead of TERM.
	warning syscall.Signal
	// yielding says that the job is preempted, and that its QOS grants the grace time.
	yielding bool
	// abandoned is set when nobody wants even the epilogue.
	abandoned bool
}

func newAttempt(plan *runfolder.Plan, mom *link.Conn, s *supervisor) *attempt {
	a := &attempt{
		Plan:     plan,
		reserve:  &s.reserve,
		limits:   limitState{walltime: plan.Walltime.Std()},
		progress: link.Progress{Key: plan.Key, Stage: job.Claimed},
		watchers: []*link.Conn{mom},
		sent:     map[syscall.Signal]bool{},
	}
	children := &process.Children{Reaped: a.reaped, Warn: func(err error) { a.note("%v", err) }}
	a.loop = eventloop.New(eventloop.Signal{C: s.childEnded, Handle: children.Reap}, eventloop.Signal{C: s.shutdown, Handle: a.shutDown})
	a.processes = processSet{children: children}
	a.output = capture.Capture{Loop: a.loop, Folder: plan.Folder, Owner: plan.User, WriteFailed: a.writeFailed}
	a.meter = meter{usage: &a.progress.Usage, processes: &a.processes, cgroupMemory: plan.Cgroups.Memory, memLimit: plan.Share.Mem}
	a.hooks = hookRunner{plan: plan, loop: a.loop, children: children, output: &a.output, note: a.note}
	return a
}

// supervise runs the attempt to its end, and reports whether the supervisor is fit for another.
func (a *attempt) supervise(claim *runfolder.Claim, mom *link.Conn) (reusable bool) {
	var listening sync.WaitGroup
	control := claim.Control
	listening.Go(func() { a.listen(control) })
	if a.Lost != nil {
		a.finishLost()
	} else {
		a.runStages()
	}
	a.cleanUp()
	a.recordEnd()
	a.loop.Close()
	reusable = a.processes.children.NoneLeft() && a.hub == nil && a.short()
	if reusable && control.SetDeadline(time.Now()) == nil {
		listening.Wait()
		a.reserve.KeepControl(a.Folder, claim)
	}
	claim.Release()
	a.publishEnd(mom, reusable)
	return reusable
}

// runStages takes the attempt from its preparation to its epilogues.
func (a *attempt) runStages() {
	a.awaitLease()
	a.prepare()
	if a.verdict != nil {
		a.explain()
		return
	}
	a.guardSharedMemory()
	defer a.limits.guard.Stop()
	a.prologues()
	if a.verdict == nil {
		a.run()
	}
	a.endProcesses()
	a.dropScratch()
	a.flushScriptOutput()
	a.writeMessages()
	a.explain()
	if len(a.Epilogues) == 0 {
		return
	}
	a.recordOutcome()
	// An epilogue that lasts longer may meet a power cut.
	sync := time.AfterFunc(syncAfter, a.Folder.Sync)
	defer sync.Stop()
	a.epilogues()
}

// recordOutcome keeps the verdict for a successor, should this supervisor die during the epilogues.
func (a *attempt) recordOutcome() {
	a.syncOutput()
	p := a.progress
	p.Result = a.verdict
	if err := a.Folder.RecordOutcome(p); err != nil {
		a.note("cannot record the job's result before its epilogues: %v", err)
	}
}

func (a *attempt) prologues() {
	for _, h := range a.Prologues {
		if a.verdict != nil {
			return
		}
		err := a.hooks.run(hookCall{
			Hook:        h,
			args:        a.HookArguments.Prologue(),
			confinement: a.confinement(),
			holdOutput:  a.terminal != nil,
			outputWait:  250 * time.Millisecond, // it may have left a daemon, which is still heard while the job runs
			interrupted: a.decided,
		})
		switch {
		case err == nil:
		case errors.Is(err, hookFailure(1)), h.Own: // the job's own would fail again on any node
			a.decide(job.Rejected, job.ExitPrologueRefused, "%v", err)
		case h.AsUser && !errors.Is(err, hook.ErrUnusable): // what fails with one user's rights says nothing of the node
			a.decide(job.Postponed, job.ExitNotStarted, "%v", err)
		case h.AsUser: // other users may be able to run it
			a.turnAway(job.LacksOther, "%v", err)
		default:
			a.decide(job.NodeFault, job.ExitNotStarted, "%v", err)
		}
	}
}

func (a *attempt) run() {
	if !a.Cgroups.Memory {
		a.limits.oomKills = proc.OOMKills()
	}
	a.watchScratch()
	a.watchDeaths()
	defer a.limits.deaths.Close()
	if a.Rank == 0 {
		if a.Interactive {
			a.awaitTerminal()
		}
		if a.verdict == nil {
			a.startScript()
		}
		if a.verdict != nil {
			return
		}
	}
	a.progress.Stage = job.Running
	a.meter.start()
	a.limits.start()
	a.meter.readings.since = a.limits.began
	for early := range a.sent { // the job has shown as running since before its prologue
		a.processes.signal(early)
	}
	a.publish()
	script := a.processes.script
	for a.verdict == nil {
		a.loop.Await(a.untilCheck(), func() bool { return a.verdict != nil || a.limits.checkNow || script.Ended() })
		if script.Ended() {
			a.scriptEnded()
		} else {
			a.check()
		}
	}
}

// epilogues run after a failed prologue too, which may have left something to undo.
func (a *attempt) epilogues() {
	for _, h := range a.Epilogues {
		if a.abandoned && h.AsUser || a.hooks.mayHaveStarted(h) || h.Own && !a.ownerHasRun() {
			continue
		}
		err := a.hooks.run(hookCall{
			Hook:        h,
			args:        a.HookArguments.Epilogue(a.progress.Session, a.progress.Usage, a.verdict),
			confinement: a.confinement(),
			holdOutput:  a.terminal != nil,
			outputWait:  outputWait,
			interrupted: func() bool { return false },
		})
		if err != nil {
			a.note("%v", err)
		}
		a.killAll()
	}
}

// ownerHasRun is false if the site's prologues have kept the job off the node, and so its own epilogue too.
func (a *attempt) ownerHasRun() bool {
	return a.progress.Session != 0 || slices.ContainsFunc(a.Prologues, func(h runfolder.Hook) bool { return h.Own && a.hooks.mayHaveStarted(h) })
}

// recordEnd writes the end to the folder. If the disk will not take it, it tells
// the mom, and tries again until the disk does or the mom has no more need of it.
func (a *attempt) recordEnd() {
	a.noteSteps()
	a.verdict.Time = time.Now()
	a.progress.Stage = job.Exited
	a.progress.Result = a.verdict
	a.progress.HasFiles = !a.willRetry() && a.output.Stdout != nil && a.HasFiles
	err := a.Folder.Record(a.progress)
	if err != nil {
		a.addEvent(job.Event{Kind: job.EventRecordFailed, Detail: err.Error()})
		a.publish()
		for !a.abandoned && a.Folder.Record(a.progress) != nil {
			a.loop.Await(time.Second, func() bool { return a.abandoned })
		}
	}
}

// publishEnd comes once the folder is let go, and offers the supervisor in the same write.
// So the mom finds both ready for the job that takes the slot, however long this process has to wait for a processor.
func (a *attempt) publishEnd(mom *link.Conn, reusable bool) {
	for _, w := range a.watchers {
		if w == mom && reusable {
			tell[any](w, a.progress, runfolder.Receipt{Free: true})
			_ = w.SetWriteDeadline(time.Time{}) // the next read reports a closed connection
			continue
		}
		tell(w, a.progress)
		w.Close()
	}
}

// willRetry reports whether the attempt ends before its script, in a way that has the job tried again.
func (a *attempt) willRetry() bool {
	return a.verdict.Cause == job.NodeFault || a.verdict.Cause == job.Postponed
}

// short reports whether the script has ended by itself, and so soon that starting a supervisor would count.
func (a *attempt) short() bool {
	return a.verdict.Cause == job.ScriptEnded && a.progress.Usage.Wall < runfolder.Short
}

// decide ends the attempt, unless something already has.
func (a *attempt) decide(cause job.Cause, kind job.ExitKind, format string, args ...any) {
	a.conclude(job.Result{Cause: cause, Exit: kind.Exit(), Message: fmt.Sprintf(format, args...)})
}

func (a *attempt) conclude(r job.Result) {
	if a.verdict == nil {
		a.verdict = &r
		a.grace = a.KillDelay.Std()
	}
}

func (a *attempt) decided() bool { return a.verdict != nil }

func (a *attempt) shutDown() {
	a.decide(job.Lost, job.ExitLost, "node %s is shutting down", a.Share.Node)
}

// explain makes the cause of an end that the script did not choose the last line of its stderr.
func (a *attempt) explain() {
	reason := a.verdict.Message
	switch {
	case reason == "" || a.output.Stderr == nil:
	case a.processes.script == nil:
		a.output.AddLine(a.Wording.NotStarted(reason))
	case a.verdict.Exit.Kind == job.ExitOutputLost:
		a.output.AddLine(a.Wording.Failed(reason))
	default:
		a.sayKilled(reason)
	}
}

// note tells of trouble that does not end the job.
func (a *attempt) note(format string, args ...any) {
	a.addEvent(job.Event{Kind: job.EventNodeWarning, Detail: fmt.Sprintf(format, args...)})
}

func (a *attempt) addEvent(e job.Event) {
	const most = 32
	e.Time, e.Source = time.Now(), job.FromMom
	if len(a.progress.Events) < most {
		a.progress.Events = append(a.progress.Events, e)
	}
}
