package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/channel"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxTasks bounds the tasks that run at once in one part, each of which costs the supervisor three files.
const maxTasks = 4096

// streams is the tasks and the terminal of a part.
type streams struct {
	// tasks keeps a nil for each that is over, so that a late call cannot start it again.
	tasks    map[string]*channel.Channel
	running  int
	terminal *terminal
}

func (s *streams) noStreams() bool { return s.tasks == nil && s.terminal == nil }

// taskLine goes to the home folder, if there is one, and becomes the program. A shell does
// that because a fork that hung in a file system would stop the whole supervisor.
const taskLine = `cd "$HOME" 2>/dev/null; command -v "$0" >/dev/null || { printf '%s: command not found\n' "$0" >&2; exit 254; }; exec "$0" "$@"`

func (a *attempt) attachTask(t api.Task, conn net.Conn) {
	ch, known := a.tasks[t.ID]
	// Forking into a frozen cgroup would freeze the supervisor. The caller tries again.
	if known && ch == nil || !known && a.suspended {
		conn.Close()
		return
	}
	if !known {
		if a.tasks == nil {
			a.tasks, a.worked = map[string]*channel.Channel{}, new(a.elapsed())
		}
		ch = channel.New()
		a.tasks[t.ID] = ch
		a.running++
		if err := a.startTask(t, ch); err != nil {
			go func() {
				_ = ch.Send(channel.Stderr, fmt.Appendf(nil, "cannot start a task on %s: %v\n", a.Share().Node, err))
				a.finishTask(t.ID, ch, statusNoShell)
			}()
		}
	}
	go ch.Carry(conn)
}

func (a *attempt) taskCommand(t api.Task) (command, error) {
	switch {
	case t.Cookie != a.Cookie:
		return command{}, errors.New("the caller is not part of the job's current run")
	case a.progress.Stage != job.Running || a.verdict != nil:
		return command{}, errors.New("the job is not running")
	case a.running > maxTasks:
		return command{}, fmt.Errorf("%d tasks are running there already", maxTasks)
	case len(t.Words) == 0:
		return command{}, errors.New("no command")
	}
	cmd := command{path: "/bin/sh", args: []string{"sh", "-c", taskLine}, env: a.Environment(t.Variables...), dir: a.TmpDir}
	if t.Shell {
		cmd.args = append(cmd.args, a.Shell(), "-c")
	}
	for _, word := range t.Words {
		cmd.args = append(cmd.args, string(word))
	}
	cmd.env["PBS_TASKNUM"] = strconv.Itoa(cmp.Or(t.Number, len(a.tasks)+1))
	if t.Slot != nil {
		cmd.env["PBS_VNODENUM"] = strconv.Itoa(*t.Slot)
	}
	return cmd, nil
}

func (a *attempt) startTask(t api.Task, ch *channel.Channel) error {
	cmd, err := a.taskCommand(t)
	if err != nil {
		return err
	}
	var ours [3]*os.File
	for i := range ours {
		if err == nil {
			ours[i], cmd.files[i], err = os.Pipe()
		}
	}
	ours[0], cmd.files[0] = cmd.files[0], ours[0]
	var c *child
	if err == nil {
		c, err = a.spawn(cmd)
	}
	for i := range ours {
		if cmd.files[i].Close(); err != nil {
			ours[i].Close()
		}
	}
	if err != nil {
		return err
	}

	var drained sync.WaitGroup
	drained.Add(2)
	go feed(ch, ours[0])
	go drain(ch, channel.Stdout, ours[1], drained.Done)
	go drain(ch, channel.Stderr, ours[2], drained.Done)
	c.then = func() {
		a.checkKernelLimits()
		_ = errors.Join(ours[1].SetReadDeadline(time.Now()), ours[2].SetReadDeadline(time.Now())) // each may be closed already
		go func() {
			drained.Wait()
			a.finishTask(t.ID, ch, c.exitStatus())
		}()
	}
	return nil
}

func (a *attempt) finishTask(id string, ch *channel.Channel, status int) {
	_ = ch.Send(channel.Exit, []byte{byte(status)}) // a closed channel has nobody to tell
	ch.Flush()
	ch.Close()
	a.call(func() { a.tasks[id], a.running = nil, a.running-1 })
}

func feed(ch *channel.Channel, stdin *os.File) {
	defer stdin.Close()
	for f, ok := ch.Receive(); ok; f, ok = ch.Receive() {
		if f.Kind == channel.Stdin && len(f.Data) == 0 {
			stdin.Close()
		} else if f.Kind == channel.Stdin {
			_, _ = stdin.Write(f.Data) // a task need not read its input
		}
	}
}

// drain sends a pipe's content. A deadline marks the task's end: what is in the pipe
// by then is still sent, but a daemon that holds the pipe is not waited for.
func drain(ch *channel.Channel, kind channel.Kind, pipe *os.File, done func()) {
	defer pipe.Close()
	if err := ch.Pour(kind, pipe); errors.Is(err, os.ErrDeadlineExceeded) {
		_ = pipe.SetReadDeadline(time.Time{})
		left, _ := unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
		_ = ch.Pour(kind, io.LimitReader(pipe, int64(left)))
	}
	done()
	_, _ = io.Copy(io.Discard, pipe) // so that the daemon does not die of writing
}

// closeStreams lets the user see the end of an interactive job, and drops the tasks, whose callers are ending too.
func (a *attempt) closeStreams() {
	for _, ch := range a.tasks {
		if ch != nil {
			ch.Close()
		}
	}
	if a.terminal != nil {
		a.closeTerminal()
	}
}
