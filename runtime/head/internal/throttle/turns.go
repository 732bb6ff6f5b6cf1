package throttle

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Turns lets one request work at a time. Its clients take turns, so that a flood delays the others by one request each.
type Turns struct {
	most int
	turn *semaphore.Weighted

	mu    sync.Mutex
	lines map[string]*line
}

// line is one client's requests. Only the one at its front waits for the turn.
type line struct {
	front  *semaphore.Weighted
	length int
}

// NewTurns lets each client have so many requests under way.
func NewTurns(most int) *Turns {
	return &Turns{most: most, turn: semaphore.NewWeighted(1), lines: map[string]*line{}}
}

// Take waits for the client's turn. It fails if the client has the most requests already, or if ctx ends.
func (t *Turns) Take(ctx context.Context, client string) (leave func(), ok bool) {
	l := t.join(client)
	if l == nil {
		return nil, false
	}
	if l.front.Acquire(ctx, 1) != nil {
		t.part(client)
		return nil, false
	}
	leaveLine := func() {
		l.front.Release(1)
		t.part(client)
	}
	if t.turn.Acquire(ctx, 1) != nil {
		leaveLine()
		return nil, false
	}
	return func() {
		t.turn.Release(1)
		leaveLine()
	}, true
}

// join is nil if the line is full.
func (t *Turns) join(client string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[client]
	if l == nil {
		l = &line{front: semaphore.NewWeighted(1)}
		t.lines[client] = l
	}
	if l.length == t.most {
		return nil
	}
	l.length++
	return l
}

func (t *Turns) part(client string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines[client].length--
	if t.lines[client].length == 0 {
		delete(t.lines, client)
	}
}
