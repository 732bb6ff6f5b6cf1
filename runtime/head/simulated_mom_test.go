package head_test

import (
	"context"
	"crypto/tls"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// simulatedMom runs nothing: its jobs last until it is told to end them.
type simulatedMom struct {
	c       *bigCluster
	tls     *tls.Config
	address *net.TCPAddr // its own, since the server limits the greetings from each

	mu      sync.Mutex
	conn    *link.Conn
	running map[link.Key]int // the rank of each part
}

const momSpool = "spool"

// briefOrder is the little of a link.Order that a simulated mom needs.
type briefOrder struct {
	Config *struct{ BeatEvery time.Duration }
	Amend  *link.Key
	Keep   *struct{}
	Start  *struct {
		Rank int
		Job  struct {
			ID      job.ID
			Attempt struct{ Number int }
		}
	}
}

func (m *simulatedMom) keepSession(ctx context.Context) {
	for ctx.Err() == nil {
		// Real moms knock every second or two, at the cost of their own processors.
		m.c.down.RLock()
		m.c.down.RUnlock() //nolint:staticcheck // only waits
		time.Sleep(rand.N(2 * time.Second))
		m.session(ctx)
	}
}

func (m *simulatedMom) send(r link.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = link.Send(m.conn, r) // the read reports a broken connection
}

func (m *simulatedMom) session(ctx context.Context) {
	raw, err := tls.DialWithDialer(&net.Dialer{LocalAddr: m.address}, "tcp", m.c.Address, m.tls)
	if err != nil {
		return
	}
	conn := link.NewConn(raw)
	_ = link.Send(conn, link.Greeting{Version: link.Version, Session: true}) // the read reports a broken connection
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { conn.Close() })
	if _, err := link.Receive[link.Welcome](conn, link.MaxOrder); err != nil {
		return
	}
	hello := &link.Hello{Spool: momSpool, Facts: api.Facts{CPUs: 64, Mem: 1 << 40}}
	m.mu.Lock()
	m.conn = conn
	for key := range m.running {
		hello.Attempts = append(hello.Attempts, link.Progress{Key: key, Stage: job.Running})
	}
	m.mu.Unlock()
	m.send(link.Report{Hello: hello})
	var beats *time.Timer
	for {
		o, err := link.Receive[briefOrder](conn, link.MaxOrder)
		switch {
		case err != nil:
			return
		case o.Config != nil:
			// As a real mom does, it answers at once, and then falls out of step with the others.
			m.send(link.Report{Beat: &link.Beat{}})
			if beats == nil {
				beats = time.NewTimer(time.Hour)
				m.c.sessions.Add(1)
				go m.beat(ctx, beats, o.Config.BeatEvery)
			}
			beats.Reset(rand.N(o.Config.BeatEvery))
		case o.Start != nil:
			m.start(link.Key{Job: o.Start.Job.ID, Attempt: o.Start.Job.Attempt.Number}, o.Start.Rank)
		case o.Amend != nil && m.hasOtherPart(*o.Amend): // the script has ended
			m.end(*o.Amend)
		case o.Keep != nil:
			m.c.endAnswered()
		}
	}
}

func (m *simulatedMom) beat(ctx context.Context, due *time.Timer, every time.Duration) {
	for <-due.C; ctx.Err() == nil; <-due.C {
		due.Reset(every)
		m.send(link.Report{Beat: &link.Beat{}})
	}
}

func (m *simulatedMom) start(key link.Key, rank int) {
	m.mu.Lock()
	m.running[key] = rank
	m.mu.Unlock()
	m.send(link.Report{Progress: []link.Progress{{Key: key, Stage: job.Running}}})
	if rank == 0 {
		m.c.starts.Add(1)
		m.c.running <- runningJob{m, key}
	}
}

// hasOtherPart reports whether the mom has a part of the attempt, but not the first.
func (m *simulatedMom) hasOtherPart(key link.Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.running[key] > 0
}

func (m *simulatedMom) end(key link.Key) {
	m.mu.Lock()
	delete(m.running, key)
	m.mu.Unlock()
	m.send(link.Report{Progress: []link.Progress{exited(key)}})
}

func exited(key link.Key) link.Progress {
	return link.Progress{Key: key, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}}
}
