package supervisor

import (
	"fmt"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// attempt is the state of one part. Only the goroutine in supervise touches it:
// the others hand it functions, which it runs while it awaits something.
type attempt struct {
	*runfolder.Plan
	*process
	calls chan func()
	over  chan struct{}

	progress link.Progress
	watchers []*link.Conn

	group          cgroup.Group
	limits         cgroup.Limits
	stdout, stderr *sink
	pipes          []*pipe
	guard          spoolGuard
	flood          *floodError // set once the guard has stopped the script's output
	dir            string      // where the script starts
	madeTmp        bool
	children       []*child // those whose end matters
	childless      bool     // as of the last reaping
	script         *child
	scriptInput    proc.Pipe
	sent           map[syscall.Signal]bool
	inHook         bool
	streams

	meter
	// verdict, once set, ends the attempt; grace is then the time between TERM and KILL.
	verdict *job.Result
	grace   time.Duration
	// abandoned is set when nobody wants even the epilogue.
	abandoned bool
}

// supervise runs the attempt to its end, and reports whether the process is fit for another.
func supervise(plan *runfolder.Plan, claim *runfolder.Claim, mom *link.Conn, p *process) (clean bool) {
	a := &attempt{
		Plan: plan, process: p, calls: make(chan func()), over: make(chan struct{}),
		progress: link.Progress{Key: plan.Key, Stage: job.Claimed}, watchers: []*link.Conn{mom},
		sent:  map[syscall.Signal]bool{},
		meter: meter{walltime: plan.Walltime.Std()},
	}
	go a.listen(claim.Control)

	if a.Lost != nil {
		a.succeed()
	} else {
		a.conduct()
	}
	a.cleanUp()

	a.verdict.Time = time.Now()
	ran := a.verdict.Cause != job.NodeFault && a.verdict.Cause != job.Postponed
	a.progress.Stage, a.progress.Result, a.progress.HasFiles = job.Exited, a.verdict, ran && a.stdout != nil && a.HasFiles
	if err := a.Folder.Record(a.progress); err != nil {
		a.keepWord(err)
	}
	a.publish()
	close(a.over)
	claim.Release()
	for _, w := range a.watchers {
		if w != mom {
			w.Close()
		}
	}
	_ = mom.SetWriteDeadline(time.Time{}) // the next write reports a closed connection
	return a.childless && a.noStreams() && a.short()
}

// conduct takes the attempt from its preparation to its epilogues.
func (a *attempt) conduct() {
	a.awaitLease()
	a.prepare()
	if a.verdict != nil {
		a.explain()
		return
	}
	a.prologues()
	if a.verdict == nil {
		a.run()
	}
	a.endProcesses()
	a.settleOutput()
	a.explain()
	a.epilogues()
}

// short reports whether the script has ended by itself, and so soon that starting a supervisor would count.
func (a *attempt) short() bool {
	return a.verdict.Cause == job.ScriptEnded && a.progress.Usage.Wall < runfolder.Short
}

// keepWord holds on to an end that the disk would not take, until it does or the mom has no more need of it.
func (a *attempt) keepWord(err error) {
	a.note("cannot record the end: %v", err)
	a.publish()
	for !a.abandoned && a.Folder.Record(a.progress) != nil {
		a.await(time.Second, func() bool { return a.abandoned })
	}
}

func (a *attempt) run() {
	if !a.Cgroups.Memory {
		a.oomKills = proc.OOMKills()
	}
	a.watchDeaths()
	defer a.deaths.Close()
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
	a.startMeter()
	for early := range a.sent { // the job has shown as running since before its prologue
		a.signal(early)
	}
	a.publish()
	for a.verdict == nil {
		a.await(a.untilCheck(), func() bool { return a.verdict != nil || a.amended || a.script.done() })
		if a.script.done() {
			a.scriptEnded()
		} else {
			a.check()
		}
	}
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

// explain makes the cause of an end that the script did not choose the last line of its stderr.
func (a *attempt) explain() {
	if v := a.verdict; v.Message != "" && a.stderr != nil {
		what := "job killed"
		if a.script == nil {
			what = "job not started"
		} else if v.Exit.Kind == job.ExitOutputLost {
			what = "job failed"
		}
		a.say("=>> PBS: %s: %s", what, v.Message)
	}
}

// inBackground runs work that may hang, and reports whether it finished within the limit.
func (a *attempt) inBackground(limit time.Duration, work func()) bool {
	done := false
	go func() {
		work()
		a.call(func() { done = true })
	}()
	return a.await(limit, func() bool { return done })
}

// note adds a line to tracejob's story.
func (a *attempt) note(format string, args ...any) {
	const most = 32
	if len(a.progress.Events) < most {
		a.progress.Events = append(a.progress.Events, job.Event{Time: time.Now(), Source: job.FromMom, Text: fmt.Sprintf(format, args...)})
	}
}

// forever is a wait without limit.
const forever = time.Duration(1<<63 - 1)

// await attends to children and requests until done holds, or else the time is up.
func (a *attempt) await(limit time.Duration, done func() bool) bool {
	if done() {
		return true
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for !done() {
		select {
		case <-a.childEnded:
			a.reap()
		case f := <-a.calls:
			f()
		case <-a.shutdown:
			a.decide(job.Lost, job.ExitLost, "node %s is shutting down", a.Share.Node)
		case <-timer.C:
			return false
		}
	}
	return true
}

// call runs f in the attempt's own goroutine, unless the attempt is over.
func (a *attempt) call(f func()) bool {
	select {
	case a.calls <- f:
		return true
	case <-a.over:
		return false
	}
}
