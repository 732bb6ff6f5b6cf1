// Package feed is the latest committed changes of jobs, in order, for those who follow them.
//
// All readers share one bounded list, and each has only a place in it. So the writer never waits for a
// reader, and one that falls behind finds its place gone. While nobody reads, nothing is kept.
package feed

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

const (
	// keptBytes bounds the list, at about 50,000 events.
	keptBytes = 16 << 20
	// readBytes bounds what a reader holds at a time.
	readBytes = 64 << 10
	// linger is how long the list goes on after its last reader has left, so that a reader can resume.
	linger = 10 * time.Minute
)

// Cursor is a place in the feed. The zero value is in none.
type Cursor struct {
	// run names an unbroken series of events, and next counts them.
	run  string
	next int64
}

func (c Cursor) String() string { return fmt.Sprintf("%s-%d", c.run, c.next) }

// ParseCursor is zero for any text that String did not make.
func ParseCursor(text string) Cursor {
	run, number, _ := strings.Cut(text, "-")
	next, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return Cursor{}
	}
	return Cursor{run, next}
}

// Feed is safe for any goroutine. Its zero value is ready.
type Feed struct {
	// Wanted tells the state machine whether to report its changes. Only the feed sets it.
	Wanted atomic.Bool

	mu      sync.Mutex
	readers int
	idle    *time.Timer // runs while there are no readers
	entries []*Entry
	bytes   int
	end     Cursor // after the last entry
	// grown, if a reader waits, is closed with the next change.
	grown       chan struct{}
	interrupted bool
}

// Join keeps the feed going until leave is called. The batch that is under way may still lack
// changes, so a reader waits for it to be committed before it asks for the End.
func (f *Feed) Join() (leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers++
	if f.idle != nil {
		f.idle.Stop()
		f.idle = nil
	}
	if !f.Wanted.Swap(true) {
		f.beginRun()
	}
	return f.leave
}

func (f *Feed) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers--
	if f.readers > 0 {
		return
	}
	var idle *time.Timer
	idle = time.AfterFunc(linger, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.idle == idle {
			f.Wanted.Store(false)
			f.beginRun()
		}
	})
	f.idle = idle
}

// beginRun makes every cursor so far invalid.
func (f *Feed) beginRun() {
	const runLength = 12
	f.entries = nil
	f.bytes = 0
	f.end = Cursor{run: rand.Text()[:runLength]}
	f.interrupted = false
	f.wake()
}

func (f *Feed) wake() {
	if f.grown != nil {
		close(f.grown)
		f.grown = nil
	}
}

// Publish takes the changes of every batch, once it is committed and in the view.
func (f *Feed) Publish(changes []state.Change) {
	if !f.Wanted.Load() {
		return
	}
	var entries []*Entry
	for _, c := range changes {
		entries = appendEntries(entries, c)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.interrupted {
		f.beginRun()
	}
	for _, e := range entries {
		f.end.next++
		e.After = f.end
		f.entries = append(f.entries, e)
		f.bytes += e.size()
	}
	for f.bytes > keptBytes {
		f.bytes -= f.entries[0].size()
		f.entries[0] = nil
		f.entries = f.entries[1:]
	}
	if len(entries) > 0 {
		f.wake()
	}
}

// Interrupt says that a commit has failed, of which some part may be stored. Readers
// learn that they have missed events with the next batch, since only its view shows that part.
func (f *Feed) Interrupt() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.interrupted = true
}

// End is the place after the latest event.
func (f *Feed) End() Cursor {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.end
}

// Page is what follows a cursor.
type Page struct {
	// Missed says that the feed does not reach back so far. There are then no entries, and Next is its end.
	Missed bool
	// Entries must not be changed.
	Entries []*Entry
	Next    Cursor
	// Grown is nil if more follows already. Otherwise it is closed once more does.
	Grown <-chan struct{}
}

// Read never waits.
func (f *Feed) Read(after Cursor) Page {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := Page{Next: f.end}
	first := f.end.next - int64(len(f.entries))
	p.Missed = after.run != f.end.run || after.next < first || after.next > f.end.next
	if !p.Missed {
		p.Entries = firstPage(f.entries[after.next-first:])
		p.Next.next = after.next + int64(len(p.Entries))
	}
	if p.Next == f.end {
		if f.grown == nil {
			f.grown = make(chan struct{})
		}
		p.Grown = f.grown
	}
	return p
}

func firstPage(entries []*Entry) []*Entry {
	n := 0
	for bytes := 0; n < len(entries) && bytes < readBytes; n++ {
		bytes += entries[n].size()
	}
	return slices.Clone(entries[:n])
}
