// Package hub is a supervisor's end of the channels of its tasks and its terminal.
// It keeps each piece of output until the caller has it, so that a broken connection loses nothing.
package hub

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/frame"
)

// ID tells a hub's ends apart.
type ID [16]byte

// Hub serves any number of ends. Any goroutine may use it, and them.
type Hub struct {
	// mu guards the ends too. Nothing that can wait is done under it.
	mu sync.Mutex
	// ends has those that are known, and those whose pipes a daemon still holds.
	ends   map[*End]bool
	closed chan struct{}
}

// New starts a hub.
func New() *Hub {
	h := &Hub{ends: map[*End]bool{}, closed: make(chan struct{})}
	go h.keepPinging()
	return h
}

// Close drops every end. The hub must not be used afterwards, but its ends may, to no effect.
func (h *Hub) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for e := range h.ends {
		e.drop()
	}
	close(h.closed)
}

// Find is the end of that name, or nil once its caller has had the exit status.
func (h *Hub) Find(id ID) *End {
	h.mu.Lock()
	defer h.mu.Unlock()
	for e := range h.ends {
		if !e.forgotten && e.id == id {
			return e
		}
	}
	return nil
}

// Len is how many ends Find knows.
func (h *Hub) Len() (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for e := range h.ends {
		if !e.forgotten {
			n++
		}
	}
	return n
}

func (h *Hub) keepPinging() {
	tick := time.Tick(frame.PingEvery)
	for {
		select {
		case <-tick:
			h.ping()
		case <-h.closed:
			return
		}
	}
}

func (h *Hub) ping() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for e := range h.ends {
		e.ping()
	}
}
