package trunk

import (
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallWrite is the most that never waits, so that answers and pings pass a flood of output.
	smallWrite = 1 << 10
	// burst is how much unused time may be made up for.
	burst = 50 * time.Millisecond
	// longestPause is far below frame.Silence, which so many connections that each waits its turn would exceed.
	longestPause = 2 * time.Second
)

// Share is what several trunks may take of a server together. Any goroutine may use it.
type Share struct {
	room           *semaphore.Weighted
	bytesPerSecond int64

	mu sync.Mutex
	// paidUntil is when the rate will have allowed all that has been sent.
	paidUntil time.Time
}

// NewShare has room for so many bytes that wait to be read, and lets the server send so many a second.
func NewShare(room, bytesPerSecond int64) *Share {
	return &Share{room: semaphore.NewWeighted(room), bytesPerSecond: bytesPerSecond}
}

// pause is how long a write of that size must wait.
func (s *Share) pause(now time.Time, size int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	debt := min(max(s.paidUntil.Sub(now), -burst), longestPause)
	s.paidUntil = now.Add(debt + time.Duration(int64(size)*int64(time.Second)/s.bytesPerSecond))
	if size <= smallWrite {
		return 0
	}
	return max(0, debt)
}
