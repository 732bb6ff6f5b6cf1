package supervisor

import (
	"errors"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func (a *attempt) listen(l net.Listener) {
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go a.hear(link.NewConn(conn))
	}
}

func (a *attempt) hear(c *link.Conn) {
	for {
		r, err := link.Receive[runfolder.Request](c, link.MaxOrder)
		if err != nil || !a.call(func() { a.obey(r, c) }) {
			c.Close()
			return
		}
		if r.Task != nil || r.Terminal != nil {
			return // the connection is now a channel's
		}
	}
}

func (a *attempt) obey(r runfolder.Request, c *link.Conn) {
	switch {
	case r.Task != nil:
		a.attachTask(*r.Task, c)
	case r.Terminal != nil:
		a.attachTerminal(*r.Terminal, c)
	case r.Kill:
		a.decide(job.Lost, job.StatusLost, "the run was purged from %s", a.Share().Node)
		a.grace, a.abandoned = 0, true
	case r.Amend != nil:
		a.amend(*r.Amend)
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
		a.decide(job.Stopped, job.StatusDeleted, "%s", m.Stop.Reason)
		if grace := m.Stop.Grace.Std(); first || grace < a.grace && a.verdict.Cause == job.Stopped {
			a.grace = grace
		}
	}
	if a.verdict != nil {
		return
	}
	a.walltime, a.amended = m.Walltime, true
	if share := &a.Job.Attempt.Parts[a.Rank].Share; m.Share.Slots.Len() > 0 && m.Share.Slots.String() != share.Slots.String() {
		share.Slots = m.Share.Slots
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
