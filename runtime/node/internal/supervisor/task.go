package supervisor

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
)

// maxTasks bounds the tasks that run at once in one part, each of which costs the supervisor four files.
const maxTasks = 4096

// streams is the tasks and the terminal of a part.
type streams struct {
	hub      *hub.Hub // nil until there is either
	started  int
	terminal *terminal
}

func (s *streams) noStreams() bool { return s.hub == nil }

func (s *streams) needHub() (err error) {
	if s.hub == nil {
		s.hub, err = hub.New()
	}
	return err
}

// taskLine goes to the home folder, if there is one, and becomes the program. A shell does
// that because a fork that hung in a file system would stop the whole supervisor.
const taskLine = `cd "$HOME" 2>/dev/null; command -v "$0" >/dev/null || { printf '%s: command not found\n' "$0" >&2; exit 254; }; exec "$0" "$@"`

func (a *attempt) attachTask(t api.Task, conn *net.UnixConn) {
	sum := sha256.Sum256([]byte(t.ID))
	end, err := a.findOrStartTask(hub.ID(sum[:]), t)
	switch {
	case err != nil:
		hub.Refuse(conn, pbs.StatusNoShell, fmt.Sprintf("cannot start a task on %s: %v\n", a.Share.Node, err))
	case end == nil:
		conn.Close() // the caller tries again
	default:
		end.Carry(conn)
	}
}

// findOrStartTask returns neither end nor error if it is no time to start one.
func (a *attempt) findOrStartTask(id hub.ID, t api.Task) (*hub.End, error) {
	if err := a.needHub(); err != nil {
		return nil, err
	}
	// Forking into a frozen cgroup would freeze the supervisor.
	if end := a.hub.Find(id); end != nil || a.suspended {
		return end, nil
	}
	cmd, err := a.taskCommand(t)
	if err != nil {
		return nil, err
	}
	if err := a.Folder.ClaimTask(hex.EncodeToString(id[:])); errors.Is(err, fs.ErrExist) {
		return nil, errors.New("it has been tried before")
	} else if err != nil {
		return nil, err
	}
	if a.started++; a.worked == nil {
		a.worked = new(a.elapsed())
	}
	return a.startTask(id, cmd)
}

func (a *attempt) taskCommand(t api.Task) (command, error) {
	switch {
	case t.Cookie != a.Cookie:
		return command{}, errors.New("the caller is not part of the job's current run")
	case a.progress.Stage != job.Running || a.verdict != nil:
		return command{}, errors.New("the job is not running")
	case a.hub.Len() >= maxTasks:
		return command{}, fmt.Errorf("%d tasks are running there already", maxTasks)
	case len(t.Words) == 0:
		return command{}, errors.New("no command")
	}
	cmd := command{path: "/bin/sh", args: []string{"sh", "-c", taskLine}, env: t.Variables, dir: a.TmpDir}
	if t.Shell {
		cmd.args = append(cmd.args, a.Shell, "-c")
	}
	for _, word := range t.Words {
		cmd.args = append(cmd.args, string(word))
	}
	cmd.env = cmd.env.With("PBS_TASKNUM", strconv.Itoa(cmp.Or(t.Number, a.started+2))) // the script is 1
	if t.Slot != nil {
		cmd.env = cmd.env.With("PBS_VNODENUM", strconv.Itoa(*t.Slot))
	}
	return cmd, nil
}

func (a *attempt) startTask(id hub.ID, cmd command) (_ *hub.End, err error) {
	var ours [3]*os.File
	for i := range ours {
		if ours[i], cmd.files[i], err = os.Pipe(); err != nil {
			return nil, err
		}
		defer ours[i].Close()
		defer cmd.files[i].Close()
		if err := a.User.Give(ours[i]); err != nil { // or else /dev/stderr would not open
			return nil, err
		}
	}
	ours[0], cmd.files[0] = cmd.files[0], ours[0]
	end, err := a.hub.Open(id, ours[0], ours[1], ours[2])
	if err != nil {
		return nil, err
	}
	c, err := a.spawn(cmd)
	if err != nil {
		end.Close()
		return nil, err
	}
	c.then = func() {
		a.checkKernelLimits()
		end.ExitAfterOutput(byte(c.exitStatus()), outputWait)
	}
	return end, nil
}

// closeStreams lets the user see the end of an interactive job, and drops the tasks, whose callers are ending too.
func (a *attempt) closeStreams() {
	if a.terminal != nil {
		a.closeTerminal()
	}
	if a.hub != nil {
		a.hub.Close()
	}
}
