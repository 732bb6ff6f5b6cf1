package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/hook"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
	"github.com/torsion-hpc/torsion/runtime/node/internal/eventloop"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// hookFailure is a hook's exit status, which is not 0.
type hookFailure int

func (f hookFailure) Error() string { return "exited with status " + strconv.Itoa(int(f)) }

// hookRunner runs a part's prologues and epilogues, one at a time. Their output joins the job's.
type hookRunner struct {
	plan     *runfolder.Plan
	loop     *eventloop.Loop
	children *process.Children
	output   *capture.Capture
	note     func(format string, args ...any)
	// running is set while a hook runs, whose consumption is not the job's.
	running bool
}

// hookCall is one run of a hook.
type hookCall struct {
	runfolder.Hook
	args []string
	// confinement is used if the hook runs as the job's owner.
	confinement *process.Confinement
	// holdOutput keeps the output until the hook has ended, for a terminal that may have no reader yet.
	holdOutput bool
	// outputWait is how long what the hook leaves running, such as a tee, has to finish its output.
	outputWait time.Duration
	// interrupted ends the hook early.
	interrupted func() bool
}

func (r *hookRunner) run(call hookCall) error {
	words, err := r.command(call.Hook)
	if words == nil && err == nil {
		return nil
	}
	from := capture.Source{Name: call.Name, AsOwner: call.AsUser}
	if call.AsUser {
		from.Limit = r.plan.FileSize.Bytes()
	}
	if call.holdOutput {
		from.Held = new(capture.Held)
	}
	var child *process.Child
	if err == nil {
		child, err = r.start(call, words, from)
	}
	if err == nil {
		err = r.await(call, child)
	}
	if child.Ended() {
		r.loop.Await(call.outputWait, func() bool { return r.output.Ended(from.Name) })
	}
	lastLine := r.flushOutput(from)
	if err == nil {
		return nil
	}
	if lastLine != "" {
		err = fmt.Errorf("%w: %s", err, hook.Censor(call.Hook.Hook, lastLine, r.plan.SkipMissingHooks))
	}
	return fmt.Errorf("%s on %s %w", call.Name, r.plan.Share.Node, err)
}

// command returns neither words nor an error for a hook that is skipped.
func (r *hookRunner) command(h runfolder.Hook) ([]string, error) {
	if h.Own { // it needs no vetting, since it has only the rights of the user who chose it
		return []string{"/bin/sh", "-c", `cd "$HOME" 2>/dev/null; exec "$0" "$@"`, h.Path}, nil
	}
	scratch := r.plan.Folder.File(h.Name)
	words, err := hook.Command(h.Hook, scratch, r.plan.SkipMissingHooks)
	if err == nil && h.AsUser && h.Path == "" {
		err = os.Chmod(scratch, 0o755) // the job's owner has to read it
	}
	return words, err
}

func (r *hookRunner) start(call hookCall, words []string, from capture.Source) (*process.Child, error) {
	r.markStart(call.Hook, "")
	streams, err := r.output.Connect(from)
	if err != nil {
		return nil, err
	}
	streams.Stdin, err = os.Open(os.DevNull)
	defer streams.Close()
	if err != nil {
		return nil, err
	}
	program := process.Spec{
		Path:    words[0],
		Args:    slices.Concat(words, call.args),
		Env:     call.Environment.List(),
		Dir:     "/",
		Streams: streams,
	}
	if call.AsUser {
		program.Confinement = call.confinement
	}
	child, err := r.children.Start(program)
	if err == nil {
		r.markStart(call.Hook, strconv.Itoa(child.PID))
	}
	return child, err
}

func (r *hookRunner) await(call hookCall, child *process.Child) error {
	r.running = true
	defer func() { r.running = false }()
	limit := call.Timeout.Std()
	r.loop.Await(limit, func() bool { return child.Ended() || call.interrupted() })
	if !child.Ended() {
		_ = syscall.Kill(-child.PID, syscall.SIGKILL) // it may have just ended
		r.loop.Await(time.Second, child.Ended)
		return fmt.Errorf("did not finish in %s", limit)
	}
	switch status := child.ExitStatus(); status {
	case 0:
		return nil
	case hook.StatusUnusable:
		return hook.ErrUnusable
	default:
		return hookFailure(status)
	}
}

// flushOutput writes the last of a hook's output, and returns its last line.
func (r *hookRunner) flushOutput(from capture.Source) (lastLine string) {
	pipes := r.output.PipesOf(from.Name)
	r.output.Flush(pipes)
	for _, p := range pipes {
		lastLine = cmp.Or(p.LastLine, lastLine)
		if p.Failure != nil {
			text := from.Name + ": " + p.Loss()
			r.note("%s", text)
			r.output.AddLine(r.plan.Wording.Notice(text))
		}
	}
	if from.Held == nil {
		return lastLine
	}
	dropped := r.output.Show(from.Held)
	if dropped > 0 {
		r.note("%s: the last %d bytes of its output were not shown", from.Name, dropped)
	}
	return lastLine
}

// startMark names a file of the run folder that exists once a hook may have started, and then holds its pid.
func startMark(h runfolder.Hook) string { return h.Name + ".started" }

func (r *hookRunner) markStart(h runfolder.Hook, pid string) {
	_ = r.plan.Folder.Write(startMark(h), []byte(pid), 0o600) // on a full disk, twice is better than never
}

// mayHaveStarted is true also if it was a supervisor that has died which started the hook.
func (r *hookRunner) mayHaveStarted(h runfolder.Hook) bool {
	_, err := os.Stat(r.plan.Folder.File(startMark(h)))
	return err == nil
}

// awaitOrphan lets a hook that a dead supervisor had started run to its end, or to its timeout.
func (r *hookRunner) awaitOrphan(h runfolder.Hook) {
	text, _ := os.ReadFile(r.plan.Folder.File(startMark(h))) // the hook may not have started
	pid, err := strconv.Atoi(string(text))
	if err != nil || !slices.Contains(r.plan.Folder.Marked(), pid) {
		return
	}
	gone := func() bool {
		p, ok := proc.Read(pid)
		return !ok || p.Zombie
	}
	if !r.loop.Poll(h.Timeout.Std, time.Now(), gone) {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // it may have just ended
		r.note("%s on %s did not finish in %s", h.Name, r.plan.Share.Node, h.Timeout.Std())
	}
}
