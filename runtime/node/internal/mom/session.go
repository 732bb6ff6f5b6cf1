package mom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/uplink"
)

const (
	firstPause = 15 * time.Millisecond
	longPause  = 1500 * time.Millisecond
	// reportBatch keeps a report well below link.MaxReport.
	reportBatch = 256
)

func (m *mom) keepSession(ctx context.Context) {
	// Each is a third longer or shorter at random, so that a large cluster does not come back all at once.
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 1.5, MaxInterval: longPause, RandomizationFactor: 1.0 / 3}
	said := ""
	for ctx.Err() == nil {
		began := time.Now()
		err := m.session(ctx)
		if time.Since(began) > uplink.GreetTimeout {
			pauses.Reset()
			said = ""
		}
		if ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			m.Log.Warn().Err(err).Str("host", m.Name).Msg("no session with the server; trying again")
		}
		m.dialer.ReloadCredentials()
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

func (m *mom) session(ctx context.Context) error {
	c, welcome, err := m.dialer.Ask(ctx, link.Greeting{Session: true})
	if err != nil {
		return err
	}
	var reporter sync.WaitGroup
	defer reporter.Wait() // or it could take progress that is the next session's
	life, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(life, func() { c.Close() })
	pulse := new(link.Pulse)
	if err := m.introduce(c, welcome, pulse); err != nil {
		return err
	}
	m.Log.Info().Stringer("server", c.RemoteAddr()).Msg("connected")

	config, greeted := &link.Config{Silence: uplink.GreetTimeout}, false
	for {
		order, err := m.nextOrder(life, c, config)
		if err != nil {
			end(err)
			return context.Cause(life)
		}
		m.obey(ctx, order, pulse.Lease())
		if order.Config != nil {
			config = order.Config
		}
		switch {
		case order.Config != nil && !greeted:
			// This lease is only for new starts. What the server has given up of the earlier ones is still to come.
			pulse.Answered(link.Now(), config.Silence)
			greeted = true
			reporter.Go(func() { end(m.report(life, c, pulse)) })
		case order.Beat:
			pulse.Answered(link.Now(), config.Silence)
			m.renew(pulse.Lease())
		}
	}
}

func (m *mom) introduce(c *link.Conn, w link.Welcome, pulse *link.Pulse) error {
	if w.Version < link.Oldest {
		return fmt.Errorf("the server speaks protocol %d, and this mom %d to %d", w.Version, link.Oldest, link.Version)
	}
	if err := m.checkEpoch(w); err != nil {
		m.dialer.PreferNext()
		return err
	}
	if !w.RecallSince.IsZero() {
		if err := m.recall(c, w); err != nil {
			return fmt.Errorf("tell a restored server what has run here: %w", err)
		}
	}
	_ = c.SetWriteDeadline(time.Now().Add(uplink.GreetTimeout)) // the write reports a closed connection
	pulse.Sending(link.Now())
	return link.Send(c, link.Report{Hello: m.hello(w.Store), Clock: link.Now()})
}

// nextOrder waits out a short cut, but once a beat is overdue it also looks for a server that has taken over.
func (m *mom) nextOrder(ctx context.Context, c *link.Conn, config *link.Config) (link.Order, error) {
	if len(m.Servers) > 1 {
		ctx, heard := context.WithCancel(ctx)
		defer heard()
		defer time.AfterFunc(config.BeatEvery+time.Second, func() { m.dialer.TryOthers(ctx) }).Stop()
	}
	_ = c.SetReadDeadline(time.Now().Add(config.Silence)) // the read reports a closed connection
	return link.Receive[link.Order](c, link.MaxOrder)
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
	h := &link.Hello{Spool: m.spool, Facts: facts(m.host.unenforced(m.ShareCores))}
	h.Facts.CPUs = m.usableCPUs(h.Facts.CPUs)
	h.Facts.Boot = m.rebooter.Boot
	m.addRecoveryFacts(h, runfolder.StoreTag(store))
	for _, r := range m.runs {
		if r.storeTag == runfolder.StoreTag(store) && !r.forgotten {
			h.Attempts = append(h.Attempts, r.report(true))
		}
	}
	return h
}

// report sends progress and heartbeats. It waits for nothing but the connection.
func (m *mom) report(ctx context.Context, c *link.Conn, pulse *link.Pulse) error {
	m.awaitGPUs(ctx)
	gpus := gpuReporter{monitor: &m.gpus}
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
		progress := m.takeProgress()
		beat := gpus.complete(link.Beat{Revision: config.Revision, Unhealthy: cmp.Or(m.health.Failures(), m.disks.Trouble()), Stranded: m.strandedMemory()})
		if beat != last || !time.Now().Before(due) {
			gpusKnown := beat.GPUs == last.GPUs
			pause := config.BeatEvery
			if beat != last { // a restart or a reload reaches all moms at once, and they should not go on beating in step
				pause = rand.N(pause)
			}
			last = beat
			if gpusKnown {
				beat.GPUs = nil
			}
			beat.Load, due = load(), time.Now().Add(pause)
			reports = append(reports, link.Report{Beat: &beat, Clock: link.Now()})
			timer.Reset(pause)
			pulse.Sending(link.Now())
		}
		// After the beat, so that the server hears that the node is unfit before it hears of free slots.
		for batch := range slices.Chunk(progress, reportBatch) {
			reports = append(reports, link.Report{Progress: batch})
		}
		for batch := range slices.Chunk(m.takeUnknownOwners(), reportBatch) {
			reports = append(reports, link.Report{UnknownOwners: batch})
		}
		outcome := m.rebootOutcome.Swap(nil)
		if outcome != nil {
			reports = append(reports, link.Report{Rebooting: outcome})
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
			progress = append(progress, r.report(false))
		}
	}
	clear(m.dirty)
	return progress
}

func (m *mom) takeUnknownOwners() []link.Owner {
	m.mu.Lock()
	defer m.mu.Unlock()
	owners := m.unknownOwners
	m.unknownOwners = nil
	return owners
}
