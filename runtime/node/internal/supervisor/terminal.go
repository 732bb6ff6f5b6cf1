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

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/hub"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// terminalWait is how long a job holds its slots for a qsub that does not come.
// As a rule the server has removed such a job sooner.
const terminalWait = 2 * time.Minute

// terminal is an interactive job's. Its other side is the attempt's stdout and stderr.
type terminal struct {
	master *os.File
	// screen is a pipe for what the terminal shows, because the hub cannot look into a terminal without emptying it.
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
	if err := a.needHub(); err != nil {
		return err
	}
	master, slave, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	a.stdout = &sink{name: runfolder.Stdout, file: slave}
	a.stderr = a.stdout
	t := &terminal{master: master, drained: make(chan struct{})}
	var output *os.File
	if output, t.screen, err = os.Pipe(); err == nil {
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
		// It ends once nobody has the other side open. Bare files would get a larger buffer than a terminal can fill.
		_, _ = io.CopyBuffer(struct{ io.Writer }{t.screen}, struct{ io.Reader }{t.master}, make([]byte, 4<<10))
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
	if t.screen.Close(); t.caller != nil {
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
		came := a.await(terminalWait, func() bool { return a.terminal.user != nil || a.verdict != nil })
		if !came && a.inReachSince(began) { // without the server, qsub cannot come
			a.decide(job.Rejected, job.ExitStartFailed, "qsub did not come for the terminal in %s", terminalWait)
		}
	}
}

func (a *attempt) spawnOnTerminal(cmd command) (*child, error) {
	switch line := string(a.Script); {
	case line != "":
		cmd.args = append(cmd.args, "-c", a.restorePath()+line)
	case a.Local:
		cmd.args = append(cmd.args, "-c", a.restorePath()+"exec "+quote(cmd.path)+" -i")
	}
	cmd.env = cmd.env.With("TERM", cmp.Or(a.terminal.user.Type, "dumb"))
	cmd.files, cmd.terminal = [3]*os.File{a.stdout.file, a.stdout.file, a.stdout.file}, true
	shell, err := a.spawn(cmd)
	if err == nil {
		a.terminal.show()
	}
	return shell, err
}

// hangUp ends an interactive shell, which ignores TERM.
func (a *attempt) hangUp() {
	if a.terminal != nil && a.script != nil && !a.script.ended {
		_ = syscall.Kill(a.script.pid, syscall.SIGHUP) // it may have just ended
	}
}

func (a *attempt) closeTerminal() {
	t, status, flushed := a.terminal, pbs.ExitStatus(a.verdict.Exit), false
	if status < 0 || status > 255 {
		status = 255
	}
	a.stdout.file.Close()
	if v := a.verdict.Cause; v != job.NodeFault && v != job.Postponed { // or else qsub waits for the next attempt
		t.show()
		go func() {
			<-t.drained
			t.end.Exit(byte(status))
			t.end.Wait()
			a.call(func() { flushed = true })
		}()
		a.await(3*time.Second, func() bool { return flushed || a.abandoned })
	}
	t.close()
}
