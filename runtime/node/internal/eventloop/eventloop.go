// Package eventloop lets one goroutine own a supervisor's state without locks.
// Other goroutines hand it functions, which it runs whenever it waits for something.
package eventloop

import (
	"math"
	"os"
	"time"
)

// Forever is a wait without limit.
const Forever = time.Duration(math.MaxInt64)

// pollEvery is how often Poll tests its condition.
const pollEvery = 50 * time.Millisecond

// Signal is a channel of signal.Notify, and what the loop does for each arrival.
type Signal struct {
	C      <-chan os.Signal
	Handle func()
}

// Loop belongs to the goroutine that waits in it. Others may use only Call.
type Loop struct {
	childEnded, shutdown Signal
	calls                chan func()
	closed               chan struct{}
}

// New is a loop that also handles the two signals.
func New(childEnded, shutdown Signal) *Loop {
	return &Loop{childEnded: childEnded, shutdown: shutdown, calls: make(chan func()), closed: make(chan struct{})}
}

// Close makes every Call fail.
func (l *Loop) Close() { close(l.closed) }

// Call hands f to the loop's goroutine. It reports false if the loop is closed first.
func (l *Loop) Call(f func()) bool {
	select {
	case l.calls <- f:
		return true
	case <-l.closed:
		return false
	}
}

// Await serves calls and signals until done holds. It reports false if the time is up first.
func (l *Loop) Await(limit time.Duration, done func() bool) bool {
	if done() {
		return true
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for !done() {
		select {
		case f := <-l.calls:
			f()
		case <-l.childEnded.C:
			l.childEnded.Handle()
		case <-l.shutdown.C:
			l.shutdown.Handle()
		case <-timer.C:
			return false
		}
	}
	return true
}

// Poll is Await for a condition that may come true without an event, and a limit that may change.
func (l *Loop) Poll(limit func() time.Duration, since time.Time, done func() bool) bool {
	for time.Since(since) < limit() {
		if l.Await(min(pollEvery, limit()-time.Since(since)), done) {
			return true
		}
	}
	return done()
}

// InBackground runs work that may hang, and reports whether it finished within the limit.
func (l *Loop) InBackground(limit time.Duration, work func()) bool {
	done := false
	go func() {
		work()
		l.Call(func() { done = true })
	}()
	return l.Await(limit, func() bool { return done })
}
