package supervisor

import (
	"errors"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// listen takes the calls to the run folder's socket, until that is closed or its deadline has passed.
func (a *attempt) listen(l *net.UnixListener) {
	for {
		conn, err := l.AcceptUnix()
		if errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go a.serve(conn)
	}
}

func (a *attempt) serve(conn *net.UnixConn) {
	c := link.NewConn(conn)
	for {
		r, err := link.Receive[runfolder.Request](c, link.MaxOrder)
		stale := r.Folder != "" && r.Folder != a.Folder.Name()
		if err != nil || stale || !a.loop.Call(func() { a.obey(r, c, conn) }) {
			c.Close()
			return
		}
		if r.Task != nil || r.Terminal != nil || r.Attach != nil || r.Step != nil {
			return // the connection is now the hub's, and its caller has sent nothing more
		}
	}
}

func (a *attempt) obey(r runfolder.Request, c *link.Conn, conn *net.UnixConn) {
	switch {
	case r.Task != nil:
		a.attachTask(*r.Task, conn)
	case r.Terminal != nil:
		a.attachTerminal(*r.Terminal, conn)
	case r.Attach != nil:
		a.attach(*r.Attach, conn)
	case r.Step != nil:
		a.attachStep(*r.Step, conn)
	case r.SignalSome != nil:
		a.signalSome(*r.SignalSome)
	case r.Login != nil:
		a.answerLogin(*r.Login, c)
	case r.Kill:
		a.decide(job.Lost, job.ExitLost, "the run was purged from %s", a.Share.Node)
		a.grace = 0
		a.abandoned = true
	case r.MemPromised:
		a.MemPromised = true // for a guard that is yet to start
		a.limits.guard.Wake()
	case r.Amend != nil:
		a.amend(*r.Amend)
	case r.Lease != nil:
		a.renewLease(r.Lease)
	case r.Message != nil:
		a.takeMessage(*r.Message)
	case r.Warn:
		a.sendWarning()
	case r.Signal != 0:
		a.sent[syscall.Signal(r.Signal)] = true
		if a.progress.Stage == job.Running {
			a.processes.signal(syscall.Signal(r.Signal))
		}
	}
	if r.Watch {
		a.watchers = append(a.watchers, c)
		a.publish()
	}
}

func (a *attempt) amend(m link.Amend) {
	if m.Stop != nil {
		first := a.verdict == nil
		if first {
			a.warning = syscall.Signal(m.Stop.Signal)
			a.yielding = !m.Stop.Deadline.IsZero()
		}
		a.decide(job.Stopped, job.ExitStopped, "%s", m.Stop.Reason)
		if grace := m.Stop.Grace.Std(); first || grace < a.grace && a.verdict.Cause == job.Stopped {
			a.grace = grace
		}
	}
	if a.verdict != nil {
		return
	}
	a.limits.walltime = m.Walltime
	a.limits.checkNow = true
	if m.Share.Slots.Len() > 0 && m.Share.Slots.String() != a.Share.Slots.String() {
		a.Share.Slots = m.Share.Slots
		if cpus := a.cpus(); cpus != nil && !a.processes.group.IsZero() {
			if err := a.processes.group.Pin(cpus); err != nil {
				a.addEvent(job.Event{Kind: job.EventRepinFailed, Detail: err.Error()})
			}
		}
	}
	a.limits.wantSuspended = m.Suspended
}

// publish tells the mom.
func (a *attempt) publish() {
	a.watchers = slices.DeleteFunc(a.watchers, func(w *link.Conn) bool { return !tell(w, a.progress) })
}

// tell reports whether the watcher listens. One that does not is hung up on, and asks again when it can.
func tell[T any](w *link.Conn, messages ...T) bool {
	_ = w.SetWriteDeadline(time.Now().Add(200 * time.Millisecond)) // the write reports a closed connection
	err := link.Send(w, messages...)
	if err != nil {
		w.Close()
	}
	return err == nil
}
