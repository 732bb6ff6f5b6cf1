package supervisor

import (
	"errors"
	"net"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// listen takes one call at a time, unless that is slow to speak. A goroutine and a request for
// each of a hundred tasks at once would leave the runtime's tables large for good.
func (a *attempt) listen(l *net.UnixListener) {
	for {
		conn, err := l.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			continue
		}
		spoke, obeyed := make(chan struct{}), make(chan struct{})
		go a.hear(conn, spoke, obeyed)
		select {
		case <-spoke:
			<-obeyed // however long it takes on a busy node
			debug.FreeOSMemory()
		case <-time.After(time.Second):
		}
	}
}

// hear serves a call, and closes the channels when its first request has come and has been dealt with.
func (a *attempt) hear(conn *net.UnixConn, spoke, obeyed chan<- struct{}) {
	c := link.NewConn(conn)
	serve := func(r runfolder.Request, err error) (more bool) {
		if err != nil || !a.call(func() { a.obey(r, c, conn) }) {
			c.Close()
			return false
		}
		return r.Task == nil && r.Terminal == nil // else the connection is now the hub's, and its caller has sent nothing more
	}
	first, err := link.Receive[runfolder.Request](c, link.MaxOrder)
	close(spoke)
	more := serve(first, err)
	for close(obeyed); more; {
		more = serve(link.Receive[runfolder.Request](c, link.MaxOrder))
	}
}

func (a *attempt) obey(r runfolder.Request, c *link.Conn, conn *net.UnixConn) {
	switch {
	case r.Task != nil:
		a.attachTask(*r.Task, conn)
	case r.Terminal != nil:
		a.attachTerminal(*r.Terminal, conn)
	case r.Kill:
		a.decide(job.Lost, job.ExitLost, "the run was purged from %s", a.Share.Node)
		a.grace, a.abandoned = 0, true
	case r.Amend != nil:
		a.amend(*r.Amend)
	case r.Lease != nil:
		a.renewLease(r.Lease)
	case r.Signal != 0:
		if a.sent[syscall.Signal(r.Signal)] = true; a.progress.Stage == job.Running {
			a.signal(syscall.Signal(r.Signal))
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
		a.decide(job.Stopped, job.ExitStopped, "%s", m.Stop.Reason)
		if grace := m.Stop.Grace.Std(); first || grace < a.grace && a.verdict.Cause == job.Stopped {
			a.grace = grace
		}
	}
	if a.verdict != nil {
		return
	}
	a.walltime, a.amended = m.Walltime, true
	if m.Share.Slots.Len() > 0 && m.Share.Slots.String() != a.Share.Slots.String() {
		a.Share.Slots = m.Share.Slots
		if cpus := a.cpus(); cpus != nil && !a.group.IsZero() {
			if err := a.group.Pin(cpus); err != nil {
				a.note("cannot move to other cores: %v", err)
			}
		}
	}
	a.wantSuspended = m.Suspended
}

// publish tells the mom. One that does not listen is hung up on, and asks again when it can.
func (a *attempt) publish() {
	a.watchers = slices.DeleteFunc(a.watchers, func(w *link.Conn) bool {
		_ = w.SetWriteDeadline(time.Now().Add(200 * time.Millisecond)) // the write reports a closed connection
		err := link.Send(w, a.progress)
		if err != nil {
			w.Close()
		}
		return err != nil
	})
}
