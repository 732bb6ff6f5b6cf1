package sessions

import (
	"sync"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// Session is a mom's standing connection, and the orders that wait to go down it.
// It has a writer only while there are some, since most of a large cluster's sessions are at rest.
type Session struct {
	host    string
	conn    *link.Conn
	write   func(*Session, []link.Order) error
	clock   nodeClock
	writers sync.WaitGroup

	mu               sync.Mutex
	waiting          []link.Order
	writing, closing bool
	failure          error
}

// Send never blocks. The queue is bounded by the node's slots and by the deadline on each write.
func (sess *Session) Send(o link.Order) {
	sess.queue(o)
	sess.flush()
}

func (sess *Session) queue(o link.Order) {
	sess.mu.Lock()
	defer sess.mu.Unlock()
	if !sess.closing {
		sess.waiting = append(sess.waiting, o)
	}
}

func (sess *Session) flush() {
	sess.mu.Lock()
	defer sess.mu.Unlock()
	if len(sess.waiting) > 0 {
		sess.wakeWriter()
	}
}

// close hangs up once the waiting orders are written.
func (sess *Session) close() {
	sess.mu.Lock()
	defer sess.mu.Unlock()
	if !sess.closing {
		sess.closing = true
		sess.wakeWriter()
	}
}

// wait follows close, and returns the failure of a write, if there was one.
func (sess *Session) wait() error {
	sess.writers.Wait()
	return sess.failure
}

// wakeWriter needs the lock.
func (sess *Session) wakeWriter() {
	if !sess.writing {
		sess.writing = true
		sess.writers.Go(sess.drain)
	}
}

func (sess *Session) drain() {
	sess.mu.Lock()
	for len(sess.waiting) > 0 {
		orders := sess.waiting
		sess.waiting = nil
		sess.mu.Unlock()
		err := sess.write(sess, orders)
		sess.mu.Lock()
		if err != nil {
			sess.waiting = nil
			sess.closing = true
			sess.failure = err
		}
	}
	closing := sess.closing
	sess.writing = false
	sess.mu.Unlock()
	if closing {
		sess.conn.Close()
	}
}
