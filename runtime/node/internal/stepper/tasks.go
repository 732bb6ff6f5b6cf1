package stepper

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/node/internal/pmi"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

const (
	// gatherExits is how long an exit waits to be reported together with others.
	gatherExits = 50 * time.Millisecond
	// Running tasks are measured at intervals that grow by a quarter, from the first of these to the second.
	sampleAfter = 250 * time.Millisecond
	sampleEvery = 30 * time.Second
	// leftoverWait is how long what the tasks leave running has to finish. A filter, such as a tee, has outputWait.
	leftoverWait = time.Second
	outputWait   = 5 * time.Second
)

// taskSet is the step's tasks on this node.
type taskSet struct {
	*step.Launch
	streams
	environment jobenv.Environment
	world       *pmi.Server
	// shell is the task that has a terminal, or 0.
	shell int
	// ownInputs is the pipes that the tasks have as their standard input.
	ownInputs map[proc.Pipe]bool

	// After launch, only await uses these.
	children   process.Children
	childEnded chan os.Signal
	running    int
	exits      []step.Exit
	abort      *step.Abort
	used       job.StepResult
}

func launch(l *step.Launch, caller *step.Sender[step.Report]) *taskSet {
	t := &taskSet{Launch: l, environment: jobenv.Environment{}, ownInputs: map[proc.Pipe]bool{}, childEnded: make(chan os.Signal, 1)}
	t.streams = streams{
		caller: caller, whole: l.Whole, keep: l.Append, writers: countWriters(l.Tasks),
		files: map[string]*os.File{}, fileEnds: map[string]*os.File{}, pumps: new(sync.WaitGroup), filePumps: new(sync.WaitGroup),
	}
	defer t.closeFileEnds()
	t.children = process.Children{Reaped: t.count, Warn: func(err error) { t.trouble("%v", err) }}
	signal.Notify(t.childEnded, syscall.SIGCHLD)
	syscall.Umask(l.Umask)
	for _, variable := range os.Environ() {
		assign(t.environment, []byte(variable))
	}
	maps.DeleteFunc(t.environment, pmi.IsOwn)
	assign(t.environment, l.Variables...)
	if err := syscall.Chdir(string(l.Dir)); err != nil {
		t.trouble("couldn't chdir to `%s': %v: going to /tmp instead", l.Dir, err)
		_ = syscall.Chdir("/tmp") // or else the tasks start where the stepper did
		t.environment["PWD"] = "/tmp"
	}
	if l.World != nil {
		t.world = pmi.NewServer(*l.World, len(l.Tasks), caller.Send)
	}
	for _, task := range l.Tasks {
		err := t.start(task)
		if err == nil {
			continue
		}
		errno, _ := errors.AsType[syscall.Errno](err)
		t.trouble("task %d: %s", task.Rank, asInC(err, errno))
		t.ended(step.Exit{Rank: task.Rank, Exit: job.Exit{Code: max(1, int(errno))}})
	}
	return t
}

// asInC gives the system's words the capital with which users know them.
func asInC(err error, errno syscall.Errno) string {
	words := errno.Error()
	return strings.Replace(err.Error(), words, strings.ToUpper(words[:1])+words[1:], 1)
}

func assign(e jobenv.Environment, variables ...[]byte) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(string(variable), "=")
		e[name] = value
	}
}

func (t *taskSet) start(task step.Task) error {
	env := maps.Clone(t.environment)
	assign(env, task.Variables...)
	env.NarrowGPUs(task.GPUs)
	words := task.Words
	if words == nil {
		words = t.Words
	}
	if len(words) == 0 {
		return errors.New("no command")
	}
	spec := process.Spec{Path: findProgram(string(words[0]), env["PATH"])}
	for _, word := range words {
		spec.Args = append(spec.Args, string(word))
	}
	var err error
	spec.Streams, err = t.connect(task)
	defer spec.Streams.Close()
	if err != nil {
		return err
	}
	if pipe, ok := proc.PipeAt(os.Getpid(), int(spec.Streams.Stdin.Fd())); ok {
		t.ownInputs[pipe] = true
	}
	if t.world != nil {
		own, far, err := process.SocketPair()
		if err != nil {
			return err
		}
		defer far.Close()
		spec.Extra = far
		maps.Copy(env, t.world.Variables(task.Rank, process.ExtraFD))
		go t.world.Serve(task.Rank, own)
	}
	spec.Env = env.List()
	unbind := bind(task.Procs, t.Slots)
	child, err := t.children.Start(spec)
	unbind()
	if err != nil {
		return fmt.Errorf("execve(): %s: %w", words[0], err)
	}
	if task.Terminal != nil {
		t.shell = child.PID
	}
	t.running++
	child.OnEnd = func() {
		t.running--
		t.ended(step.Exit{Rank: task.Rank, Exit: child.Exit()})
	}
	return nil
}

// findProgram searches the path, and leaves a name that is not there to the current folder.
func findProgram(name, path string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for dir := range strings.SplitSeq(path, ":") {
		file := dir + "/" + name
		info, err := os.Stat(file)
		if dir != "" && err == nil && !info.IsDir() && unix.Access(file, unix.X_OK) == nil {
			return file
		}
	}
	return name
}

// bind keeps the next child to some of the job's slots. Where the job has no CPUs of its own
// it does nothing, since the tasks of all jobs would then crowd onto the first ones.
func bind(slots idset.Set, of int) (undo func()) {
	var all, some unix.CPUSet
	if slots.IsZero() || unix.SchedGetaffinity(0, &all) != nil || all.Count() != of {
		return func() {}
	}
	for cpu, slot := 0, 0; slot < of; cpu++ {
		if !all.IsSet(cpu) {
			continue
		}
		if slots.Has(slot) {
			some.Set(cpu)
		}
		slot++
	}
	runtime.LockOSThread()              // a child inherits the mask of the thread that forks it
	_ = unix.SchedSetaffinity(0, &some) // fails only if the job has just been given other CPUs
	return func() {
		_ = unix.SchedSetaffinity(0, &all)
		runtime.UnlockOSThread()
	}
}

func (t *taskSet) count(_ syscall.WaitStatus, used *syscall.Rusage) {
	t.used.CPU += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	// A child's peak is never below the stepper's, as which it began. The kernel's counts lag by up to the margin.
	const margin = 1 << 20
	if peak := used.Maxrss << 10; peak > t.used.Mem && peak > proc.OwnPeak()+margin {
		t.used.Mem = peak
	}
}

// sample reports the usage so far. It also measures the processes that are too small for count.
func (t *taskSet) sample() {
	cpu := t.used.CPU
	for _, p := range proc.SampleDescendants(os.Getpid()) {
		cpu += p.CPU
		t.used.Mem = max(t.used.Mem, proc.Mem(p.PID))
	}
	t.caller.Send(step.Report{Used: &job.StepResult{CPU: cpu, Mem: t.used.Mem}})
}

func (t *taskSet) ended(e step.Exit) {
	t.exits = append(t.exits, e)
	if t.world == nil {
		return
	}
	if abort := t.world.Ended(e); t.abort == nil {
		t.abort = abort
	}
}

// await reports the tasks' exits, and returns when they and their output have ended.
func (t *taskSet) await() {
	var due <-chan time.Time
	interval := sampleAfter
	sampleDue := time.After(interval)
	for t.children.Reap(); t.running > 0; t.children.Reap() {
		if due == nil && len(t.exits) > 0 {
			due = time.After(gatherExits)
		}
		select {
		case <-t.childEnded:
		case <-sampleDue:
			t.sample()
			interval = min(interval+interval/4, sampleEvery)
			sampleDue = time.After(interval)
		case <-due:
			t.caller.Send(step.Report{Exits: t.exits, Abort: t.abort})
			t.exits, due = nil, nil
		}
	}
	t.endLeftovers()
	t.pumps.Wait()
	t.filePumps.Wait()
	if t.lostOutput.Load() && len(t.exits) > 0 && t.exits[0].Succeeded() {
		t.exits[0].Code = 1
	}
	t.caller.Send(step.Report{Exits: t.exits, Abort: t.abort, Done: &t.used})
}

// endLeftovers kills filters last, since they end by themselves when their input does, and would otherwise lose data.
func (t *taskSet) endLeftovers() {
	if t.awaitLeftovers(leftoverWait) {
		return
	}
	if len(t.filters()) > 0 && t.awaitLeftovers(outputWait-leftoverWait) {
		return
	}
	filters := t.filters()
	if len(filters) > 0 {
		for _, p := range proc.Descendants(os.Getpid()) {
			if !slices.Contains(filters, p.PID) {
				_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just ended
			}
		}
		t.awaitLeftovers(leftoverWait)
		filters = t.filters()
	}
	if len(filters) > 0 {
		t.trouble("ended %q, still reading a pipe %s after the tasks; its output may be incomplete", proc.Name(filters[0]), outputWait)
	}
	killDescendants()
	t.children.Reap()
}

// awaitLeftovers reports whether all have ended in that time.
func (t *taskSet) awaitLeftovers(wait time.Duration) bool {
	for giveUp := time.After(wait); !t.children.NoneLeft(); t.children.Reap() {
		select {
		case <-t.childEnded:
		case <-giveUp:
			return false
		}
	}
	return true
}

// filters is the processes that read a pipe which a task has made.
func (t *taskSet) filters() (pids []int) {
	for _, p := range proc.Descendants(os.Getpid()) {
		pipe, ok := proc.PipeAt(p.PID, 0)
		if ok && !t.ownInputs[pipe] {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// hangUp ends an interactive shell, which ignores TERM.
func (t *taskSet) hangUp() {
	if t.shell != 0 {
		_ = syscall.Kill(-t.shell, syscall.SIGHUP) // it may have ended
	}
}
