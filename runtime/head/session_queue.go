package head

import (
	"sync"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// session is a mom's standing connection, and the orders that wait to go down it.
// It has a writer only while there are some, since most of a large cluster's sessions are at rest.
type session struct {
	host    string
	conn    *link.Conn
	write   func(*link.Conn, []link.Order) error
	writers sync.WaitGroup

	mu               sync.Mutex
	waiting          []link.Order
	writing, closing bool
	failure          error
}

// send never blocks. The queue is bounded by the node's slots and by the deadline on each write.
func (sess *session) send(o link.Order) {
	sess.queue(o)
	sess.flush()
}

func (sess *session) queue(o link.Order) {
	sess.mu.Lock()
	defer sess.mu.Unlock()
	if !sess.closing {
		sess.waiting = append(sess.waiting, o)
	}
}

func (sess *session) flush() {
	sess.mu.Lock()
	defer sess.mu.Unlock()
	if len(sess.waiting) > 0 {
		sess.wakeWriter()
	}
}

// close hangs up once the waiting orders are written.
func (sess *session) close() {
	sess.mu.Lock()
	defer sess.mu.Unlock()
	if !sess.closing {
		sess.closing = true
		sess.wakeWriter()
	}
}

// wait follows close, and returns the failure of a write, if there was one.
func (sess *session) wait() error {
	sess.writers.Wait()
	return sess.failure
}

// wakeWriter needs the lock.
func (sess *session) wakeWriter() {
	if !sess.writing {
		sess.writing = true
		sess.writers.Go(sess.drain)
	}
}

func (sess *session) drain() {
	sess.mu.Lock()
	for len(sess.waiting) > 0 {
		orders := sess.waiting
		sess.waiting = nil
		sess.mu.Unlock()
		err := sess.write(sess.conn, orders)
		if sess.mu.Lock(); err != nil {
			sess.waiting, sess.closing, sess.failure = nil, true, err
		}
	}
	closing := sess.closing
	sess.writing = false
	if sess.mu.Unlock(); closing {
		sess.conn.Close()
	}
}
