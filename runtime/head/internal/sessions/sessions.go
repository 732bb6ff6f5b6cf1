// Package sessions is the moms' standing connections: their reports go into the loop, and its orders go out to them.
package sessions

import (
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// Thousands of moms may be given jobs at one moment. Reading all their scripts at once
// would starve all else in the server and in etcd, the renewal of the leader's lease included.
const payloadsAtOnce = 32

// Sessions is each host's current session. Only the loop changes which that is, so it
// agrees with the state machine about which connection an order is meant for.
type Sessions struct {
	loop     *loop.Loop
	store    store.Reader
	identity identity.Identity
	log      zerolog.Logger
	payloads *semaphore.Weighted

	mu     sync.RWMutex
	byHost map[string]*Session
}

// New has no session yet.
func New(l *loop.Loop, db store.Reader, id identity.Identity, log zerolog.Logger) *Sessions {
	return &Sessions{
		loop: l, store: db, identity: id, log: log,
		payloads: semaphore.NewWeighted(payloadsAtOnce), byHost: map[string]*Session{},
	}
}

// Current is the host's session, or nil.
func (s *Sessions) Current(host string) *Session {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byHost[host]
}

// replace ends the host's former session once its waiting orders are written.
func (s *Sessions) replace(sess *Session) {
	if former := s.Current(sess.host); former != nil {
		former.close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byHost[sess.host] = sess
}

// remove reports whether the session was still its host's.
func (s *Sessions) remove(sess *Session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byHost[sess.host] != sess {
		return false
	}
	delete(s.byHost, sess.host)
	return true
}

// DismissAll ends every session.
func (s *Sessions) DismissAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sess := range s.byHost {
		sess.close()
	}
	clear(s.byHost)
}

// Address gives a batch's orders to the sessions that they were decided for, and takes those of dismissed hosts
// out of use. By the time of the commit, the loop may have given a host another. Nothing is written before send.
func (s *Sessions) Address(batch state.Batch) (send func(committed bool)) {
	recipients := make([]*Session, len(batch.Orders))
	for i, o := range batch.Orders {
		recipients[i] = s.Current(o.Host)
	}
	var dismissed []*Session
	for _, host := range batch.Dismissed {
		if sess := s.Current(host); sess != nil {
			s.remove(sess)
			dismissed = append(dismissed, sess)
		}
	}
	return func(committed bool) {
		if committed {
			sendAll(recipients, batch.Orders)
		}
		for _, sess := range dismissed {
			sess.close()
		}
	}
}

// sendAll wakes the sessions only once they have all their orders, which then share a write.
func sendAll(recipients []*Session, orders []state.Order) {
	for i, sess := range recipients {
		if sess != nil {
			sess.queue(orders[i].Order)
			defer sess.flush()
		}
	}
}
