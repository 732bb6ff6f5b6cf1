package supervisor

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
)

// maxTasks bounds the tasks that run at once in one part, each of which costs the supervisor four files.
const maxTasks = 4096

func (a *attempt) needHub() {
	if a.hub == nil {
		a.hub = hub.New()
	}
}

// taskLine goes to the home folder, if there is one, and becomes the program. A shell does
// that because a fork that hung in a file system would stop the whole supervisor.
const taskLine = `cd "$HOME" 2>/dev/null; command -v "$0" >/dev/null || { printf '%s: command not found\n' "$0" >&2; exit 254; }; exec "$0" "$@"`

func (a *attempt) attachTask(t api.Task, conn *net.UnixConn) {
	sum := sha256.Sum256([]byte(t.ID))
	end, err := a.findOrStartTask(hub.ID(sum[:]), t)
	switch {
	case err != nil:
		hub.Refuse(conn, byte(a.Wording.ExitStatus(job.ExitNoShell.Exit())), fmt.Sprintf("cannot start a task on %s: %v\n", a.Share.Node, err))
	case end == nil:
		conn.Close() // the caller tries again
	default:
		end.Carry(conn)
	}
}

// findOrStartTask returns neither end nor error if it is no time to start one.
func (a *attempt) findOrStartTask(id hub.ID, t api.Task) (*hub.End, error) {
	a.needHub()
	// Forking into a frozen cgroup would freeze the supervisor.
	if end := a.hub.Find(id); end != nil || a.limits.suspended {
		return end, nil
	}
	task, err := a.describeTask(t)
	if err != nil {
		return nil, err
	}
	err = a.Folder.ClaimTask(hex.EncodeToString(id[:]))
	if errors.Is(err, fs.ErrExist) {
		return nil, errors.New("it has been tried before")
	}
	if err != nil {
		return nil, err
	}
	a.tasksStarted++
	if a.limits.firstTaskAt == nil {
		a.limits.firstTaskAt = new(a.meter.elapsed())
	}
	end, child, err := a.startTask(id, task)
	if err == nil {
		a.tasks = append(a.runningTasks(), child)
	}
	return end, err
}

func (a *attempt) describeTask(t api.Task) (process.Spec, error) {
	switch {
	case t.Cookie != a.Cookie:
		return process.Spec{}, errors.New("the caller is not part of the job's current run")
	case a.progress.Stage != job.Running || a.verdict != nil:
		return process.Spec{}, errors.New("the job is not running")
	case a.hub.Len() >= maxTasks:
		return process.Spec{}, fmt.Errorf("%d tasks are running there already", maxTasks)
	case len(t.Words) == 0:
		return process.Spec{}, errors.New("no command")
	}
	args := []string{"sh", "-c", taskLine}
	if t.Shell {
		args = append(args, a.Shell, "-c")
	}
	for _, word := range t.Words {
		args = append(args, string(word))
	}
	env := jobenv.Variables(t.Variables).ForTask(t, a.tasksStarted)
	return process.Spec{Path: "/bin/sh", Args: args, Env: env.List(), Dir: a.TmpDir, Confinement: a.confinement()}, nil
}

func (a *attempt) startTask(id hub.ID, task process.Spec) (*hub.End, *process.Child, error) {
	var readers, writers [3]*os.File
	for fd := range readers {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, nil, err
		}
		defer r.Close()
		defer w.Close()
		if err := a.User.Give(r); err != nil { // or else /dev/stderr would not open
			return nil, nil, err
		}
		readers[fd] = r
		writers[fd] = w
	}
	end, err := a.hub.Open(id, writers[0], readers[1], readers[2])
	if err != nil {
		return nil, nil, err
	}
	task.Streams = process.Streams{Stdin: readers[0], Stdout: writers[1], Stderr: writers[2]}
	child, err := a.processes.children.Start(task)
	if err != nil {
		end.Close()
		return nil, nil, err
	}
	child.OnEnd = func() {
		a.checkKernelLimits()
		end.ExitAfterOutput(byte(child.ExitStatus()), outputWait)
	}
	return end, child, nil
}

// closeStreams lets the user see the end of an interactive job, and drops the tasks, whose callers are ending too.
func (a *attempt) closeStreams() {
	a.display.close()
	if a.terminal != nil {
		a.closeTerminal()
	}
	if a.hub != nil {
		a.flushAttachments()
		a.hub.Close()
	}
}
