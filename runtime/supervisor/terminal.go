package supervisor

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/channel"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// terminalWait is how long a job holds its slots for a qsub that does not come.
// As a rule the server has removed such a job sooner.
const terminalWait = 2 * time.Minute

// terminal is an interactive job's. Its other side is the attempt's stdout and stderr.
type terminal struct {
	master  *os.File
	channel *channel.Channel
	user    *api.Terminal // nil until qsub has called
	// caller waits until the terminal is shown. qsub has one channel for the
	// job, so it must hear nothing from an attempt that may yet be requeued.
	caller  net.Conn
	shown   bool
	drained chan struct{}
}

func (a *attempt) openTerminal() error {
	master, slave, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	t := &terminal{master: master, channel: channel.New(), drained: make(chan struct{})}
	a.terminal, a.stdout, a.stderr = t, slave, slave
	return errors.Join(a.User.Give(slave), slave.Chmod(0o600))
}

func (t *terminal) show() {
	if t.shown {
		return
	}
	t.shown = true
	_ = t.channel.Send(channel.Started, nil) // it is not closed yet
	go t.hear()
	go func() {
		_ = t.channel.Pour(channel.Stdout, t.master) // ends once nobody has the other side open
		close(t.drained)
	}()
	if t.caller != nil {
		go t.channel.Carry(t.caller)
	}
}

func (t *terminal) hear() {
	for f, ok := t.channel.Receive(); ok; f, ok = t.channel.Receive() {
		if f.Kind == channel.Stdin {
			_, _ = t.master.Write(f.Data) // the job may have ended
		} else if f.Kind == channel.Resize && len(f.Data) == 4 {
			t.resize(binary.BigEndian.Uint16(f.Data), binary.BigEndian.Uint16(f.Data[2:]))
		}
	}
}

func (t *terminal) resize(rows, columns uint16) {
	_ = pty.Setsize(t.master, &pty.Winsize{Rows: rows, Cols: columns}) // the job may have ended
}

func (a *attempt) attachTerminal(user api.Terminal, conn net.Conn) {
	t := a.terminal
	if t == nil || t.user != nil && t.user.ID != user.ID {
		conn.Close()
		return
	}
	if t.caller != nil {
		t.caller.Close()
	}
	t.user, t.caller = &user, conn
	if t.resize(user.Rows, user.Columns); t.shown {
		go t.channel.Carry(conn)
	}
}

func (a *attempt) awaitTerminal() {
	if !a.await(terminalWait, func() bool { return a.terminal.user != nil || a.verdict != nil }) {
		a.decide(job.Rejected, job.StatusStartFailed, "qsub did not come for the terminal in %s", terminalWait)
	}
}

func (a *attempt) spawnOnTerminal(cmd command) (*child, error) {
	switch line := string(a.Payload.Script); {
	case line != "":
		cmd.args = append(cmd.args, "-c", a.restorePath()+line)
	case a.Local:
		cmd.args = append(cmd.args, "-c", a.restorePath()+"exec "+quote(cmd.path)+" -i")
	}
	cmd.env["TERM"] = cmp.Or(a.terminal.user.Type, "dumb")
	cmd.files, cmd.terminal = [3]*os.File{a.stdout, a.stdout, a.stdout}, true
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
	t, status, flushed := a.terminal, a.verdict.Status, false
	if status < 0 || status > 255 {
		status = 255
	}
	a.stdout.Close()
	if v := a.verdict.Cause; v != job.NodeFault && v != job.Postponed { // or else qsub waits for the next attempt
		t.show()
		go func() {
			<-t.drained
			_ = t.channel.Send(channel.Exit, []byte{byte(status)}) // a closed channel has nobody to tell
			t.channel.Flush()
			a.call(func() { flushed = true })
		}()
		a.await(3*time.Second, func() bool { return flushed || a.abandoned })
	}
	t.channel.Close()
	if t.master.Close(); t.caller != nil {
		t.caller.Close()
	}
}
