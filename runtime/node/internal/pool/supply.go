package pool

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

const (
	// rewarm is how long after the unused supervisor was taken another is started.
	rewarm = 100 * time.Millisecond
	// pace is how often more supervisors are started for a line, however it moves.
	pace = 100 * time.Millisecond
)

// supply finds a supervisor for each attempt. One that has to wait takes whichever comes first: a new
// supervisor, or one that a short job of its series has left. While those serve a series, few new ones are started
// for it, so a burst of short jobs needs far fewer than a wide node has slots.
type supply struct {
	// crowded reports whether many processes are waiting for a processor.
	crowded func() bool
	used    spares[*link.Conn]

	mu      sync.Mutex
	unused  *link.Conn
	waiting []*waiter
	// reused is when each series in the line last got a used supervisor.
	reused map[series]time.Time
	// starting counts the supervisors that are not yet ready.
	starting       int
	pacing, closed bool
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
		time.AfterFunc(rewarm, func() { s.warm(spawn) })
	default:
		s.waiting = append(s.waiting, w)
		s.startForStalled(spawn)
		if !s.pacing {
			s.pacing = true
			s.reused = map[series]time.Time{}
			go s.keepPace(spawn)
		}
	}
}

// keepPace lasts as long as the line. It provides for jobs that are short but mostly asleep,
// and for a node so busy that each start takes long. On a crowded node a series that moves gets no more:
// they would only take the mom's share of the processors, so that ended attempts pile up with their folders.
func (s *supply) keepPace(spawn spawner) {
	for pacing := true; pacing; {
		time.Sleep(pace)
		crowded := s.crowded()
		s.mu.Lock()
		maps.DeleteFunc(s.reused, func(_ series, at time.Time) bool { return time.Since(at) > pace })
		wanted := len(s.waiting)
		if crowded {
			wanted = s.countStalled()
		}
		for range min(max(1, runtime.NumCPU()/2), wanted-s.starting) {
			s.start(spawn)
		}
		s.startForStalled(spawn)
		pacing = len(s.waiting) > 0
		s.pacing = pacing
		s.mu.Unlock()
	}
	s.warm(spawn)
}

// reuse takes back the supervisor of a short job.
func (s *supply) reuse(conn *link.Conn, after series) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.waiting, func(w *waiter) bool { return w.series == after })
	if i >= 0 {
		s.serve(i, supplied{conn: conn})
		s.reused[after] = time.Now()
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

// stalled reports whether no used supervisor has lately gone to the waiter's series.
func (s *supply) stalled(w *waiter) bool {
	_, moving := s.reused[w.series]
	return !moving
}

func (s *supply) countStalled() (n int) {
	for _, w := range s.waiting {
		if s.stalled(w) {
			n++
		}
	}
	return n
}

// startForStalled starts no more at once than there are processors.
func (s *supply) startForStalled(spawn spawner) {
	stalled := 0
	for _, w := range s.waiting {
		if s.starting >= runtime.NumCPU() {
			return
		}
		if s.stalled(w) {
			stalled++
		}
		if s.starting < stalled {
			s.start(spawn)
		}
	}
}

func (s *supply) start(spawn spawner) {
	s.starting++
	go func() {
		conn, err := spawn()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.starting--
		s.place(supplied{conn: conn, fresh: true, err: err})
		s.startForStalled(spawn)
	}()
}

func (s *supply) place(started supplied) {
	switch {
	case len(s.waiting) > 0:
		s.serve(max(0, slices.IndexFunc(s.waiting, s.stalled)), started)
	case started.err != nil: // the next job reports any trouble
	case s.unused == nil && !s.closed:
		s.unused = started.conn
	default:
		started.conn.Close()
	}
}
