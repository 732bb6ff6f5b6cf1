package mom

import (
	"context"
	"errors"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/socket"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// obey never waits: whatever can hang has a goroutine of its own.
func (m *mom) obey(ctx context.Context, o link.Order, lease link.Lease) {
	switch {
	case o.Config != nil:
		m.configure(ctx, o.Config)
	case o.Start != nil:
		m.start(*o.Start, lease)
	case o.Amend != nil:
		m.amend(*o.Amend)
	case o.Message != nil:
		m.with(o.Message.Key, func(r *run) { r.tell(runfolder.Request{Message: &o.Message.Message}) })
	case o.Signal != nil && o.Signal.Warning:
		m.with(o.Signal.Key, func(r *run) { r.tell(runfolder.Request{Warn: true}) })
	case o.Signal != nil:
		m.with(o.Signal.Key, func(r *run) { r.tell(runfolder.Request{Signal: o.Signal.Number}) })
	case o.SignalSome != nil:
		m.signalSome(*o.SignalSome)
	case o.Deliver != nil:
		m.with(o.Deliver.Key, func(r *run) { offer(r.deliver, *o.Deliver) })
	case o.Forget != nil:
		m.forget(*o.Forget, o.Keep)
	case o.Open != nil:
		go m.open(ctx, *o.Open)
	case o.LookUp != nil:
		go m.lookUp(*o.LookUp)
	case o.Reboot != nil:
		go m.reboot(*o.Reboot)
	case o.Credentials != nil:
		go func() {
			if err := m.dialer.RenewCredentials(*o.Credentials); err != nil {
				m.Log.Error().Err(err).Msg("cannot store the renewed certificate")
			}
		}()
	}
}

func (m *mom) configure(ctx context.Context, c *link.Config) {
	m.mu.Lock()
	m.config = c
	m.mu.Unlock()
	m.keepMemo(c.Memo)
	if m.Socket != "" {
		if err := socket.LeaveName(m.Socket, c.Server); err != nil {
			m.Log.Warn().Err(err).Msg("cannot leave the server's name for the commands")
		}
	}
	m.configureGPUs(ctx, c)
	if c.Node != nil {
		m.health.Configure(ctx, c.Mom)
		m.pool.Warm()
	} else {
		m.health.Stop()
	}
	m.wakeReporter()
}

func (m *mom) lookUp(owner link.Owner) {
	_, err := m.identify(owner)
	if !errors.As(err, new(unknownOwner)) {
		return
	}
	m.mu.Lock()
	m.unknownOwners = append(m.unknownOwners, owner)
	m.mu.Unlock()
	m.wakeReporter()
}

func (m *mom) amend(a link.Amend) {
	m.with(a.Key, func(r *run) {
		a.Share.Slots = m.repin(r, a)
		r.amendment = &a
		if a.Stop != nil {
			r.stop()
		}
		r.tell(runfolder.Request{Amend: &a})
	})
}

func (m *mom) forget(key link.Key, keep *job.Job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.runs[m.folder(runsDir, key)]; r != nil && !r.forgotten {
		if keep == nil && r.order != nil && r.order.Rank == 0 { // a stale attempt has run all the same
			keep = r.order.Job
		}
		r.forgotten, r.kept = true, keep
		r.drop()
	} else {
		go m.recordPastJob(runfolder.StoreTag(m.store), keep)
	}
}
