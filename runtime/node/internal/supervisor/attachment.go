package supervisor

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

const (
	// maxAttachments bounds those of one part, each of which may hold one of the node's terminals.
	maxAttachments = 64
	// callerWait is how long an attachment lasts without word from its qattach.
	callerWait = 10 * time.Minute
	// drainWait is how long a shell's last output may take, since what it has left running holds the terminal for ever.
	drainWait = 500 * time.Millisecond
	// notAttached is the status of an attachment that could not start.
	notAttached = 255
)

// attachLine is as taskLine, with the folder for its first argument. The job may have removed that, and its TMPDIR too.
const attachLine = `{ cd -- "$1" || cd -- "$TMPDIR"; } 2>/dev/null; shift; command -v -- "$1" >/dev/null || { printf '%s: command not found\n' "$1" >&2; exit 127; }; exec "$@"`

// attachment is a process that qattach has started, until its caller has had the status.
type attachment struct {
	end   *hub.End
	child *process.Child
	// master is nil without a terminal.
	master *os.File
}

func (a *attempt) attach(r runfolder.Attach, conn *net.UnixConn) {
	sum := sha256.Sum256([]byte(r.ID))
	id := hub.ID(sum[:])
	known := a.attachments[id]
	switch {
	case r.Display:
		a.attachDisplay(id, conn)
	case r.Leave:
		_ = a.Folder.ClaimTask(hex.EncodeToString(id[:])) // so that a call still on its way starts nothing
		if known != nil {
			known.end.Close()
		}
		hub.Refuse(conn, notAttached, "")
	case known != nil:
		known.end.Carry(conn)
	case a.progress.Stage < job.Running && a.verdict == nil:
		conn.Close() // the caller tries again, until the prologue is done
	default:
		started, err := a.startAttachment(id, r)
		if err != nil {
			hub.Refuse(conn, notAttached, fmt.Sprintf("qattach: %s: %v\n", a.Share.Node, err))
			return
		}
		started.end.Carry(conn)
	}
}

// whyClosed completes "the job ..." if nothing may join it now, and is otherwise empty.
func (a *attempt) whyClosed() string {
	switch {
	case a.verdict != nil:
		return "is ending"
	case a.progress.Stage != job.Running:
		return "is still starting"
	case a.limits.suspended:
		return "is suspended"
	}
	return ""
}

func (a *attempt) startAttachment(id hub.ID, r runfolder.Attach) (*attachment, error) {
	if why := a.whyClosed(); why != "" {
		return nil, errors.New("the job " + why)
	}
	if len(a.attachments) >= maxAttachments {
		return nil, fmt.Errorf("%d are attached to the job already", maxAttachments)
	}
	err := a.Folder.ClaimTask(hex.EncodeToString(id[:]))
	if errors.Is(err, fs.ErrExist) {
		return nil, errors.New("the connection was lost for too long")
	}
	if err != nil {
		return nil, err
	}
	a.needHub()
	var started *attachment
	if r.Screen == nil {
		started, err = a.attachOnPipes(id, a.describeAttachment(r))
	} else {
		started, err = a.attachOnTerminal(id, a.describeAttachment(r), *r.Screen)
	}
	if err != nil {
		return nil, err
	}
	if a.attachments == nil {
		a.attachments = map[hub.ID]*attachment{}
	}
	a.attachments[id] = started
	started.end.CloseAfterSilence(callerWait)
	go func() {
		started.end.Wait()
		a.loop.Call(func() {
			started.hangUp()
			started.master.Close()
			delete(a.attachments, id)
		})
	}()
	return started, nil
}

func (a *attempt) describeAttachment(r runfolder.Attach) process.Spec {
	args := []string{"sh", "-c", attachLine, "qattach", cmp.Or(a.InitDir, a.User.Home)}
	for _, word := range r.Words {
		args = append(args, string(word))
	}
	if len(r.Words) == 0 {
		args = append(args, a.Shell, "-l")
		if a.restorePath() != "" && !strings.HasSuffix(a.Shell, "csh") { // csh takes -l only by itself
			args = append(args, "-c", a.restorePath()+"exec "+quote(a.Shell))
		}
	}
	env := r.Environment
	if r.Screen != nil {
		env = env.With("TERM", cmp.Or(r.Screen.Type, "dumb"))
	}
	return process.Spec{Path: "/bin/sh", Args: args, Env: env.List(), Dir: "/", Confinement: a.confinement()}
}

func (a *attempt) attachOnPipes(id hub.ID, spec process.Spec) (*attachment, error) {
	end, child, err := a.startTask(id, spec)
	return &attachment{end: end, child: child}, err
}

func (a *attempt) attachOnTerminal(id hub.ID, spec process.Spec, screen api.Screen) (_ *attachment, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	defer slave.Close()
	t := &attachment{master: master}
	// As for an interactive job, a pipe has what the terminal shows.
	output, shown, err := os.Pipe()
	if err != nil {
		master.Close()
		return nil, err
	}
	defer output.Close()
	defer func() {
		if err != nil {
			master.Close()
			shown.Close()
		}
	}()
	if err := errors.Join(a.User.Give(slave), slave.Chmod(0o600)); err != nil {
		return nil, err
	}
	t.end, err = a.hub.Open(id, master, output, nil)
	if err != nil {
		return nil, err
	}
	t.end.Resize(screen.Rows, screen.Columns)
	spec.Streams = process.Streams{Stdin: slave, Stdout: slave, Stderr: slave, Terminal: true}
	t.child, err = a.processes.children.Start(spec)
	if err != nil {
		t.end.Close()
		return nil, err
	}
	go func() {
		_, _ = io.Copy(shown, master) // it ends once nobody has the other side open
		shown.Close()
	}()
	t.child.OnEnd = func() {
		a.checkKernelLimits()
		t.end.ExitAfterOutput(byte(t.child.ExitStatus()), drainWait)
	}
	return t, nil
}

// hangUp does what a closed terminal would.
func (t *attachment) hangUp() {
	if t.child.Running() {
		_ = syscall.Kill(-t.child.PID, syscall.SIGHUP) // it may have just ended
	}
}

// hangUpAttachments comes first in a job's end: a shell ignores TERM, and none is a leftover to be waited for.
func (a *attempt) hangUpAttachments() {
	for _, t := range a.attachments {
		if t.child.Running() {
			t.end.Explain("qattach: the job has ended\n")
			t.hangUp()
		}
	}
}

// flushAttachments gives the callers a moment to hear the end.
func (a *attempt) flushAttachments() {
	a.loop.Await(time.Second, func() bool { return len(a.attachments) == 0 || a.abandoned })
	for _, t := range a.attachments {
		t.master.Close()
	}
}
