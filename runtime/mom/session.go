package mom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
)

const (
	firstPause = 20 * time.Millisecond
	longPause  = 2 * time.Second
	// reportBatch keeps a report well below link.MaxReport.
	reportBatch = 256
)

func (m *mom) keepSession(ctx context.Context) {
	pause, said := firstPause, ""
	for ctx.Err() == nil {
		began := time.Now()
		err := m.session(ctx)
		if time.Since(began) > greetTimeout {
			pause, said = firstPause, ""
		}
		if ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			m.Log.Warn().Err(err).Str("host", m.Name).Msg("no session with the server; trying again")
		}
		m.dialer.moveOn()
		// At random, so that a large cluster does not come back all at once.
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
		pause = min(pause*3/2, longPause)
	}
}

func (m *mom) session(ctx context.Context) error {
	c, welcome, err := m.dialer.ask(ctx, link.Greeting{Session: true})
	if err != nil {
		return err
	}
	ended, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ended, func() { c.Close() })
	if welcome.Version < link.Oldest {
		return fmt.Errorf("the server speaks protocol %d, and this mom %d to %d", welcome.Version, link.Oldest, link.Version)
	}
	if err := m.checkEpoch(welcome); err != nil {
		return err
	}
	if err := link.Send(c, link.Report{Hello: m.hello(welcome.Store)}); err != nil {
		return err
	}
	m.Log.Info().Stringer("server", c.RemoteAddr()).Msg("connected")

	reporting := false
	for silence := greetTimeout; ; {
		_ = c.SetReadDeadline(time.Now().Add(silence)) // the read reports a closed connection
		order, err := link.Receive[link.Order](c, link.MaxOrder)
		if err != nil {
			end(err)
			break
		}
		m.obey(ctx, order)
		if order.Config != nil {
			if silence = order.Config.Silence; !reporting {
				reporting = true
				stopped := make(chan struct{})
				defer func() { <-stopped }() // or it could take progress that is the next session's
				go func() {
					end(m.report(ended, c))
					close(stopped)
				}()
			}
		}
	}
	return context.Cause(ended)
}

// checkEpoch refuses a server that another has since replaced.
func (m *mom) checkEpoch(w link.Welcome) error {
	path, epochs := m.path("epochs.json"), map[string]int64{}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &epochs)
	}
	switch seen := epochs[w.Store]; {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", path, err)
	case w.Epoch < seen:
		return fmt.Errorf("the server's epoch is %d, but one with epoch %d has taken its place", w.Epoch, seen)
	case w.Epoch > seen:
		epochs[w.Store] = w.Epoch
		text, _ = json.Marshal(epochs)
		if err := durable.WriteFile(path, text, 0o600); err != nil {
			// A node with a full disk must still report its jobs.
			m.Log.Error().Err(err).Msg("cannot record the server's epoch")
		}
	}
	return nil
}

func (m *mom) hello(store string) *link.Hello {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.store = store
	clear(m.dirty)
	h := &link.Hello{Spool: m.spool, Facts: facts(m.host.unenforced())}
	for _, r := range m.runs {
		if r.storeTag == runfolder.StoreTag(store) && !r.forgotten {
			h.Attempts = append(h.Attempts, r.progress)
		}
	}
	return h
}

// report sends progress and heartbeats. It waits for nothing but the connection.
func (m *mom) report(ctx context.Context, c *link.Conn) error {
	var last link.Beat
	var due time.Time
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.wake:
		case <-timer.C:
		}
		config := m.settings()
		var reports []link.Report
		for batch := range slices.Chunk(m.takeProgress(), reportBatch) {
			reports = append(reports, link.Report{Progress: batch})
		}
		if beat := (link.Beat{Revision: config.Revision, Unhealthy: m.health.verdict()}); beat != last || !time.Now().Before(due) {
			last = beat
			beat.Load, due = load(), time.Now().Add(config.BeatEvery)
			reports = append(reports, link.Report{Beat: &beat})
			timer.Reset(config.BeatEvery)
		}
		if len(reports) > 0 {
			_ = c.SetWriteDeadline(time.Now().Add(config.Silence)) // the write reports a closed connection
			if err := link.Send(c, reports...); err != nil {
				return err
			}
		}
	}
}

func (m *mom) takeProgress() (progress []link.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for r := range m.dirty {
		if !r.forgotten && r.storeTag == runfolder.StoreTag(m.store) {
			progress = append(progress, r.progress)
		}
	}
	clear(m.dirty)
	return progress
}

// obey never waits: whatever can hang has a goroutine of its own.
func (m *mom) obey(ctx context.Context, o link.Order) {
	switch {
	case o.Config != nil:
		m.configure(ctx, o.Config)
	case o.Start != nil:
		m.start(*o.Start)
	case o.Amend != nil:
		m.amend(*o.Amend)
	case o.Signal != nil:
		m.with(o.Signal.Key, func(r *run) { r.tell(runfolder.Request{Signal: o.Signal.Number}) })
	case o.Deliver != nil:
		m.with(o.Deliver.Key, func(r *run) { offer(r.deliver, *o.Deliver) })
	case o.Forget != nil:
		m.with(*o.Forget, (*run).forget)
	case o.Open != nil:
		go m.open(ctx, *o.Open)
	case o.Credentials != nil:
		go func() {
			if err := m.dialer.renew(*o.Credentials); err != nil {
				m.Log.Error().Err(err).Msg("cannot store the renewed certificate")
			}
		}()
	}
}

func (m *mom) configure(ctx context.Context, c *link.Config) {
	m.mu.Lock()
	m.config = c
	m.mu.Unlock()
	if c.Node != nil {
		m.health.follow(ctx, c.Mom, m.Options)
		go m.pool.warm()
	} else {
		m.health.stop()
	}
	m.poke()
}
