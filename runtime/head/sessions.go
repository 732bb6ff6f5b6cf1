package head

import (
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// sessions is each host's current session. Only the loop changes it, so it
// agrees with the state machine about which connection an order is meant for.
type sessions struct {
	mu     sync.RWMutex
	byHost map[string]*session
}

// current is the host's session, or nil.
func (ss *sessions) current(host string) *session {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return ss.byHost[host]
}

func (ss *sessions) replace(sess *session) {
	ss.dismiss(sess.host)
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.byHost == nil {
		ss.byHost = map[string]*session{}
	}
	ss.byHost[sess.host] = sess
}

// remove reports whether the session was still its host's.
func (ss *sessions) remove(sess *session) bool {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.byHost[sess.host] != sess {
		return false
	}
	delete(ss.byHost, sess.host)
	return true
}

func (ss *sessions) dismiss(host string) {
	if sess := ss.current(host); sess != nil {
		ss.remove(sess)
		sess.close()
	}
}

func (ss *sessions) dismissAll() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for _, sess := range ss.byHost {
		sess.close()
	}
	ss.byHost = nil
}

// send wakes the sessions only once they have all their orders, which then share a write.
func (ss *sessions) send(orders []state.Order) {
	for _, o := range orders {
		if sess := ss.current(o.Host); sess != nil {
			sess.queue(o.Order)
			defer sess.flush()
		}
	}
}
