package pool

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

const (
	// rewarm is how long after a new supervisor was taken another is started.
	rewarm = 100 * time.Millisecond
	// slowStart is how long one supervisor's start can hold up the next, as on a node whose processors are all busy.
	slowStart = 100 * time.Millisecond
)

// supply finds a supervisor for each attempt. It starts no more at once than there are processors, and an attempt
// that waits takes whichever comes first: a new one, or one that a short job of its series has left.
// So a burst of short jobs needs far fewer supervisors than a wide node has slots. Its zero value is ready.
type supply struct {
	used spares[*link.Conn]

	mu      sync.Mutex
	unused  *link.Conn
	waiting []*waiter
	// starting counts the supervisors that are not yet ready, and slow those of them that are past slowStart.
	starting, slow int
	// lastReuse is when a waiter last got a used supervisor.
	lastReuse time.Time
	closed    bool
}

// spawner starts a supervisor, and returns once that is ready.
type spawner func() (*link.Conn, error)

type waiter struct {
	series series
	served chan supplied
}

// supplied is a supervisor, or the reason why there is none.
type supplied struct {
	conn *link.Conn
	// fresh says that it has only just started, so another would do no better.
	fresh bool
	err   error
}

func (s *supply) take(ctx context.Context, of series, spawn spawner) supplied {
	w := &waiter{series: of, served: make(chan supplied, 1)}
	s.enter(w, spawn)
	select {
	case got := <-w.served:
		return got
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.waiting, w)
	if i >= 0 {
		s.serve(i, supplied{err: ctx.Err()})
	}
	return <-w.served
}

func (s *supply) enter(w *waiter, spawn spawner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn, ok := s.used.take(w.series)
	switch {
	case ok:
		w.served <- supplied{conn: conn}
	case s.unused != nil:
		w.served <- supplied{conn: s.unused}
		s.unused = nil
		s.warmSoon(spawn)
	default:
		s.waiting = append(s.waiting, w)
		s.startForWaiters(spawn)
	}
}

// reuse takes back the supervisor of a short job.
func (s *supply) reuse(conn *link.Conn, after series) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.waiting, func(w *waiter) bool { return w.series == after })
	if i >= 0 {
		s.serve(i, supplied{conn: conn})
		s.lastReuse = time.Now()
		return
	}
	s.used.put(after, conn, func() { conn.Close() })
}

// warm starts a supervisor unless an unused one waits, or one is starting.
func (s *supply) warm(spawn spawner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unused == nil && s.starting == 0 && !s.closed {
		s.start(spawn)
	}
}

func (s *supply) warmSoon(spawn spawner) {
	time.AfterFunc(rewarm, func() { s.warm(spawn) })
}

// close leaves the used supervisors to their timers.
func (s *supply) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.unused != nil {
		s.unused.Close()
		s.unused = nil
	}
}

// The methods below need the lock.

func (s *supply) serve(i int, with supplied) {
	s.waiting[i].served <- with
	s.waiting = slices.Delete(s.waiting, i, i+1)
}

func (s *supply) startForWaiters(spawn spawner) {
	most := runtime.NumCPU()
	if time.Since(s.lastReuse) > slowStart { // nothing else moves the line
		most += s.slow
	}
	for s.starting < min(most, len(s.waiting)) {
		s.start(spawn)
	}
}

func (s *supply) start(spawn spawner) {
	s.starting++
	overdue := time.AfterFunc(slowStart, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.slow++
		s.startForWaiters(spawn)
	})
	go func() {
		conn, err := spawn()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.starting--
		if !overdue.Stop() {
			s.slow--
		}
		s.place(supplied{conn: conn, fresh: true, err: err}, spawn)
		s.startForWaiters(spawn)
	}()
}

func (s *supply) place(started supplied, spawn spawner) {
	switch {
	case len(s.waiting) > 0:
		s.serve(0, started)
		s.warmSoon(spawn)
	case started.err != nil: // the next job reports any trouble
	case s.unused == nil && !s.closed:
		s.unused = started.conn
	default:
		started.conn.Close()
	}
}
