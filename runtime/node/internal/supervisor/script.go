package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func (a *attempt) startScript() {
	dir := a.chooseDir()
	a.awaitLease() // last, since all that comes before can take any time
	if a.verdict != nil {
		return
	}
	shell := a.Shell
	login := process.Spec{Path: shell, Args: []string{"-" + filepath.Base(shell)}, Dir: dir, Confinement: a.confinement()}
	start := a.startOnPipes
	if a.Interactive {
		start = a.startOnTerminal
	}
	script, err := start(login)
	a.Environment = nil
	switch {
	case a.verdict != nil:
	case err == nil:
		a.processes.script = script
		a.progress.Session = script.PID
		a.addEvent(job.Event{Kind: job.EventScriptStarted, Number: script.PID})
	case a.Share.Mem > 0 && (a.processes.group.OutOfMemory() || errors.Is(err, syscall.ENOMEM)):
		a.overMemory(a.Share.Mem)
	case errors.Is(err, syscall.E2BIG):
		a.decide(job.Rejected, job.ExitStartFailed, "the job's environment is larger than the kernel allows")
	case unusable(err):
		a.decide(job.Rejected, job.ExitNoShell, "cannot run the shell %s: %v", shell, err)
	case ofOwner(err):
		a.turnAway(job.LacksOther, "cannot start %s: %v", shell, err)
	default:
		a.decide(job.NodeFault, job.ExitNotStarted, "cannot start %s: %v", shell, err)
	}
}

// unusable tells the kernel's refusal of a program from trouble with the node.
func unusable(err error) bool {
	var ofCgroup *fs.PathError
	for _, errno := range []syscall.Errno{syscall.ENOENT, syscall.EACCES, syscall.ENOEXEC, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.EISDIR, syscall.ELIBBAD} {
		if errors.Is(err, errno) {
			return !errors.As(err, &ofCgroup)
		}
	}
	return false
}

// startOnPipes gives the login shell one line, as TORQUE does, since that works with every
// kind of shell. The line replaces the shell, so that signals reach the script's own traps.
func (a *attempt) startOnPipes(login process.Spec) (*process.Child, error) {
	arguments, err := shellquote.Split(string(a.Arguments))
	if err != nil {
		a.decide(job.Rejected, job.ExitStartFailed, "cannot split the arguments of -F: %v", err)
		return nil, err
	}
	if a.Launch.NoLogin {
		return a.startWithoutLogin(login, arguments)
	}
	line := a.restorePath() + "exec " + quote(a.Folder.File(runfolder.Script))
	for _, word := range arguments {
		line += " " + quote(word)
	}
	if a.Launch.Stdin != "" {
		line += " < " + quote(a.Launch.Stdin)
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	feed := func() {
		_, _ = w.WriteString(line + "\n") // a shell that exits first has said why
		w.Close()
	}
	if len(line) < 4<<10 { // the least that a pipe holds
		feed()
	} else {
		go feed()
	}
	if err := a.User.Give(r); err != nil { // or else /dev/stdin would not open
		return nil, err
	}
	a.processes.scriptInput, _ = proc.PipeAt(os.Getpid(), int(r.Fd()))
	login.Streams, err = a.output.Connect(a.scriptSource())
	if err != nil {
		return nil, err
	}
	defer login.Streams.Close()
	login.Streams.Stdin = r
	login.Env = a.Environment.List()
	return a.processes.children.Start(login)
}

// quote makes one word for sh, csh and fish alike.
func quote(word string) string {
	var b strings.Builder
	for _, c := range []byte(word) {
		if c == '\'' || c == '!' || c == '\\' {
			b.Write([]byte{'\'', '\\', c, '\''})
		} else {
			b.WriteByte(c)
		}
	}
	return "'" + b.String() + "'"
}

func (a *attempt) scriptEnded() {
	if a.limits.deaths != nil { // the kernel's word of a death may be a moment behind the script
		a.loop.Await(20*time.Millisecond, func() bool { return a.limits.fatal != 0 })
	}
	a.checkKernelLimits()
	if a.verdict != nil {
		return
	}
	script := a.processes.script
	exit := script.Exit()
	if a.sent[syscall.Signal(exit.Signal)] {
		exit.Kind = job.ExitSignalSent
	} else if script.ExitStatus() == 128+int(syscall.SIGTERM) {
		// A node that shuts down sends TERM to the job and its supervisor, in either order.
		a.loop.Await(200*time.Millisecond, a.decided)
	}
	a.conclude(job.Result{Cause: job.ScriptEnded, Exit: exit})
}
