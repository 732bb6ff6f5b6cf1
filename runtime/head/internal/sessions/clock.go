package sessions

import (
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// drift is the part of a span by which a node's clock may fall behind the server's.
const drift = 2000

// nodeClock is a lower bound on what a node's clock shows. Any goroutine may use it.
type nodeClock struct {
	mu    sync.Mutex
	shown link.Uptime
	read  time.Time
}

// observe takes the time from a report. One that was slow on its way changes nothing.
func (c *nodeClock) observe(shown link.Uptime, now time.Time) {
	if shown <= c.atLeast(now) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shown = shown
	c.read = now
}

// atLeast is 0 if the node has never told its time, as a mom of the first release does not.
func (c *nodeClock) atLeast(now time.Time) link.Uptime {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown == 0 {
		return 0
	}
	elapsed := now.Sub(c.read)
	return c.shown + link.Uptime(elapsed-elapsed/drift)
}
