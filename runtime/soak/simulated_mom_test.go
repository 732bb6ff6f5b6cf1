//go:build soak

package soak

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// simulatedMom has a real mom's duties: it claims an attempt once, begins it only under a lease, lists all
// that it has at each connection, and delivers only when told to. Instead of running a script it tells the ledger.
type simulatedMom struct {
	name   string
	tls    *tls.Config
	ledger *ledger
	// awake is locked while the mom is paused. Its scripts run on.
	awake sync.RWMutex
	wake  chan struct{}

	mu   sync.Mutex
	conn *link.Conn
	// parts is the spool, and so outlasts a restart.
	parts      map[link.Key]*part
	unreported map[link.Key]*part
	// stalled keeps parts from beginning, as a slow prologue would.
	stalled bool
}

type part struct {
	progress link.Progress
	rank     int
	script   string
	// run is nil until the script begins.
	run *run
}

// order is as much of a link.Order as the simulation needs, which is far quicker to decode.
type order struct {
	Config *struct{ BeatEvery, Silence time.Duration }
	Start  *struct {
		Rank    int
		Payload struct{ Script []byte }
		Job     struct {
			ID      job.ID
			Attempt struct{ Number int }
		}
	}
	Amend   *link.Amend
	Deliver *link.Deliver
	Forget  *link.Key
	Beat    bool
}

func newSimulatedMom(name string, secure *tls.Config, l *ledger) *simulatedMom {
	return &simulatedMom{
		name: name, tls: secure, ledger: l, wake: make(chan struct{}, 1),
		parts: map[link.Key]*part{}, unreported: map[link.Key]*part{},
	}
}

func (m *simulatedMom) keepSession(ctx context.Context) {
	for ctx.Err() == nil {
		m.awaitAwake()
		m.session(ctx)
		time.Sleep(rand.N(400 * time.Millisecond))
	}
}

func (m *simulatedMom) awaitAwake() {
	m.awake.RLock()
	defer m.awake.RUnlock()
}

func (m *simulatedMom) session(ctx context.Context) {
	var reporter sync.WaitGroup
	defer reporter.Wait() // or it could take progress that is the next session's
	ctx, end := context.WithCancel(ctx)
	defer end()
	raw, err := (&tls.Dialer{Config: m.tls}).DialContext(ctx, "tcp", serverAddress)
	if err != nil {
		return
	}
	conn := link.NewConn(raw)
	context.AfterFunc(ctx, func() { conn.Close() })
	_ = link.Send(conn, link.Greeting{Version: link.Version, Session: true}) // the read reports a broken connection
	_, err = link.Receive[link.Welcome](conn, link.MaxOrder)
	if err != nil {
		return
	}
	var pulse link.Pulse
	pulse.Sending(link.Now())
	_ = link.Send(conn, link.Report{Hello: m.hello(conn)})
	var silence time.Duration
	for {
		o, err := link.Receive[order](conn, link.MaxOrder)
		if err != nil {
			return
		}
		m.awaitAwake()
		if o.Config != nil && silence == 0 {
			silence = o.Config.Silence
			pulse.Answered(link.Now(), silence)
			reporter.Go(func() { m.report(ctx, conn, &pulse, o.Config.BeatEvery) })
		}
		if o.Beat {
			pulse.Answered(link.Now(), silence)
		}
		m.obey(o, pulse.Lease())
		if silence > 0 {
			_ = conn.SetReadDeadline(time.Now().Add(silence))
		}
	}
}

func (m *simulatedMom) hello(conn *link.Conn) *link.Hello {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conn = conn
	clear(m.unreported)
	hello := &link.Hello{Spool: m.name, Facts: api.Facts{CPUs: 16, Mem: 1 << 36, Level: job.MomLevel}}
	for _, p := range m.parts {
		hello.Attempts = append(hello.Attempts, p.progress)
	}
	return hello
}

func (m *simulatedMom) report(ctx context.Context, conn *link.Conn, pulse *link.Pulse, every time.Duration) {
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		var r link.Report
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-due.C:
			r.Beat = &link.Beat{}
			due.Reset(every)
		}
		m.awaitAwake()
		if r.Beat != nil {
			pulse.Sending(link.Now())
		}
		m.mu.Lock()
		for _, p := range m.unreported {
			r.Progress = append(r.Progress, p.progress)
		}
		clear(m.unreported)
		m.mu.Unlock()
		_ = link.Send(conn, r) // the read reports a broken connection
	}
}

func (m *simulatedMom) obey(o order, lease link.Lease) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case o.Start != nil:
		key := link.Key{Job: o.Start.Job.ID, Attempt: o.Start.Job.Attempt.Number}
		if p := m.parts[key]; p != nil {
			m.advance(p, p.progress.Stage)
			return
		}
		p := &part{progress: link.Progress{Key: key, Stage: job.Claimed}, rank: o.Start.Rank, script: string(o.Start.Payload.Script)}
		m.parts[key] = p
		m.begin(p, lease)
	case o.Beat:
		for _, p := range m.parts {
			m.begin(p, lease)
		}
	case o.Amend != nil && o.Amend.Stop != nil:
		if p := m.parts[o.Amend.Key]; p != nil {
			m.exit(p, job.Stopped, job.ExitStopped.Exit())
		}
	case o.Deliver != nil:
		p := m.parts[o.Deliver.Key]
		if p != nil && p.progress.Stage == job.Exited && p.run != nil {
			m.ledger.deliver(*p.run, o.Deliver)
			m.advance(p, job.Finished)
		}
	case o.Forget != nil:
		if p := m.parts[*o.Forget]; p != nil && p.progress.Stage == job.Claimed {
			m.ledger.withdrawn.Add(1)
		}
		delete(m.parts, *o.Forget)
		delete(m.unreported, *o.Forget)
	}
}

// begin, like exit and advance, needs the lock.
func (m *simulatedMom) begin(p *part, lease link.Lease) {
	if p.progress.Stage != job.Claimed || m.stalled || !lease.Valid(link.Now()) {
		return
	}
	m.advance(p, job.Running)
	if p.rank > 0 {
		return
	}
	r, ok := m.ledger.begin(p.progress.Job, p.script)
	if !ok {
		m.exit(p, job.Rejected, job.ExitStartFailed.Exit())
		return
	}
	p.run = &r
	status := r.plan.status(r.index)
	// A few last long enough to outlive a server.
	runtime := time.Duration(status) * time.Millisecond
	if status >= 95 {
		runtime = 2 * time.Second
	}
	time.AfterFunc(runtime, func() {
		m.ledger.end(r)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.exit(p, job.ScriptEnded, job.Exit{Code: status})
	})
}

func (m *simulatedMom) exit(p *part, cause job.Cause, exit job.Exit) {
	if p.progress.Stage >= job.Exited || m.parts[p.progress.Key] != p {
		return
	}
	p.progress.Result = &job.Result{Cause: cause, Exit: exit, Time: time.Now()}
	p.progress.HasFiles = p.run != nil
	m.advance(p, job.Exited)
}

func (m *simulatedMom) advance(p *part, stage job.Stage) {
	p.progress.Stage = stage
	m.unreported[p.progress.Key] = p
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *simulatedMom) isEmpty() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.parts) == 0
}

// hasBegun reports whether any part is past its claim.
func (m *simulatedMom) hasBegun() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.parts {
		if p.progress.Stage > job.Claimed {
			return true
		}
	}
	return false
}

func (m *simulatedMom) stall(stalled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.stalled = stalled
}

// kill loses the connection, with whatever is on its way in either direction.
func (m *simulatedMom) kill() {
	m.mu.Lock()
	conn := m.conn
	m.mu.Unlock()
	if conn != nil {
		conn.Conn.(*tls.Conn).NetConn().Close()
	}
}

func (m *simulatedMom) pause(span time.Duration) {
	m.awake.Lock()
	defer m.awake.Unlock()
	time.Sleep(span)
}
