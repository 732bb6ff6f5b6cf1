package link

import (
	"sync"
	"time"
)

// The server gives up a start only after it has heard nothing from the node for Config.Silence. So
// when it answers a line, the node knows that its starts stand for that long from when it sent
// the line. A script begins only within that time. After it, the start waits for the next answer,
// and a server that has given the start up says so first. Only the node's own clock is involved.

// Uptime is a time on the node's own clock, which nobody sets and which runs while the machine is suspended.
type Uptime time.Duration

// Lease is an unbroken span in which the server is known not to have given the node up.
type Lease struct {
	Since Uptime `json:"since"`
	Until Uptime `json:"until"`
}

// Valid reports whether a script may begin.
func (l Lease) Valid(now Uptime) bool { return now < l.Until }

// UnbrokenSince reports whether the server has been in reach all the time from then to now.
func (l Lease) UnbrokenSince(then, now Uptime) bool { return l.Since <= then && l.Valid(now) }

// Pulse works out the lease of one session from its answered lines: first the Hello, which
// the first Config answers, and then each beat. It is safe for concurrent use.
type Pulse struct {
	mu         sync.Mutex
	unanswered []Uptime
	lease      Lease
}

// Sending comes just before the line is written.
func (p *Pulse) Sending(now Uptime) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unanswered = append(p.unanswered, now)
}

// Answered extends the lease from the oldest unanswered line. When the answer is read
// says nothing, since it may have waited for a mom that was paused.
func (p *Pulse) Answered(now Uptime, silence time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unanswered) == 0 {
		return
	}
	if !p.lease.Valid(now) {
		p.lease.Since = now
	}
	// The last quarter allows for clocks that differ in speed, and for the start itself.
	p.lease.Until = p.unanswered[0] + Uptime(silence-silence/4)
	p.unanswered = p.unanswered[1:]
}

// Lease is the session's.
func (p *Pulse) Lease() Lease {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lease
}
