package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// terminalWait is how long a job holds its slots for a qsub that does not come.
// As a rule the server has removed such a job sooner.
const terminalWait = 2 * time.Minute

// terminal is an interactive job's. Its other side is the attempt's stdout and stderr.
type terminal struct {
	master, slave *os.File
	// screen is a pipe for what the terminal shows, because only of a pipe can the hub tell how much is left at the exit.
	screen *os.File
	end    *hub.End
	user   *api.Terminal // nil until qsub has called
	// caller waits until the terminal is shown. qsub has one channel for the
	// job, so it must hear nothing from an attempt that may yet be requeued.
	caller  *net.UnixConn
	shown   bool
	drained chan struct{}
}

func (a *attempt) openTerminal() error {
	a.needHub()
	master, slave, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	a.output.UseDevice(runfolder.Stdout, slave)
	t := &terminal{master: master, slave: slave, drained: make(chan struct{})}
	output, screen, err := os.Pipe()
	if err == nil {
		t.screen = screen
		defer output.Close()
		t.end, err = a.hub.Open(hub.ID{}, master, output, nil)
	}
	if err != nil {
		t.close()
		return fmt.Errorf("open a terminal: %w", err)
	}
	a.terminal = t
	return errors.Join(a.User.Give(slave), slave.Chmod(0o600))
}

func (t *terminal) show() {
	if t.shown {
		return
	}
	t.shown = true
	go func() {
		_, _ = io.Copy(t.screen, t.master) // it ends once nobody has the other side open
		close(t.drained)
	}()
	t.connect()
}

func (t *terminal) connect() {
	if t.shown && t.caller != nil {
		t.end.Carry(t.caller)
		t.caller = nil
	}
}

func (t *terminal) close() {
	t.master.Close()
	t.screen.Close()
	if t.caller != nil {
		t.caller.Close()
	}
}

func (a *attempt) attachTerminal(user api.Terminal, conn *net.UnixConn) {
	t := a.terminal
	if t == nil || t.user != nil && t.user.ID != user.ID {
		conn.Close()
		return
	}
	if t.caller != nil {
		t.caller.Close()
	}
	t.user, t.caller = &user, conn
	t.end.Resize(user.Rows, user.Columns)
	t.connect()
}

func (a *attempt) awaitTerminal() {
	for a.terminal.user == nil && a.verdict == nil {
		began := link.Now()
		came := a.loop.Await(terminalWait, func() bool { return a.terminal.user != nil || a.verdict != nil })
		if !came && a.inReachSince(began) { // without the server, qsub cannot come
			a.decide(job.Rejected, job.ExitStartFailed, "qsub did not come for the terminal in %s", terminalWait)
		}
	}
}

func (a *attempt) startOnTerminal(login process.Spec) (*process.Child, error) {
	switch line := string(a.Script); {
	case a.Launch.NoLogin: // the job only holds its nodes, for a command that tells it when to end
		login.Path, login.Args = "/bin/sh", []string{"sh", "-c", line}
		if _, err := term.MakeRaw(int(a.terminal.slave.Fd())); err != nil {
			return nil, err
		}
	case line != "":
		login.Args = append(login.Args, "-c", a.restorePath()+line)
	case a.restorePath() != "":
		login.Args = append(login.Args, "-c", a.restorePath()+"exec "+quote(login.Path)+" -i")
	}
	login.Env = a.Environment.With("TERM", cmp.Or(a.terminal.user.Type, "dumb")).List()
	slave := a.terminal.slave
	login.Streams = process.Streams{Stdin: slave, Stdout: slave, Stderr: slave, Terminal: true}
	shell, err := a.processes.children.Start(login)
	if err == nil {
		a.terminal.show()
	}
	return shell, err
}

// hangUp ends an interactive shell, which ignores TERM.
func (a *attempt) hangUp() {
	if a.terminal != nil && a.processes.script.Running() {
		_ = syscall.Kill(a.processes.script.PID, syscall.SIGHUP) // it may have just ended
	}
}

func (a *attempt) closeTerminal() {
	t := a.terminal
	status := a.Wording.ExitStatus(a.verdict.Exit)
	if status < 0 || status > 255 {
		status = 255
	}
	t.slave.Close()
	if !a.willRetry() { // or else qsub waits for the next attempt
		t.show()
		flushed := false
		go func() {
			<-t.drained
			t.end.Exit(byte(status))
			t.end.Wait()
			a.loop.Call(func() { flushed = true })
		}()
		a.loop.Await(3*time.Second, func() bool { return flushed || a.abandoned })
	}
	t.close()
}
