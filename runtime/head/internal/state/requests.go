package state

import (
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// rememberFor is far longer than a client goes on repeating a request.
const rememberFor = 15 * time.Minute

// requests are the changes made lately, so that one whose answer was lost is not made twice.
type requests struct {
	receipts map[string]job.ID
	order    []request
}

type request struct {
	key string
	at  time.Time
}

// Once makes a change unless the caller's request has made it already.
// If the change goes on in later batches, it returns the sweep to wait for.
func (s *State) Once(c access.Caller, change func() error) (*Sweep, error) {
	if _, done := s.receipt(c); done {
		return nil, nil
	}
	before := len(s.sweeps.active)
	if err := change(); err != nil {
		return nil, err
	}
	if len(s.sweeps.active) > before {
		sweep := s.sweeps.active[before]
		sweep.caller = c
		return sweep, nil
	}
	s.remember(c, job.ID{})
	return nil, nil
}

// receipt reports whether the request has been carried out, and which job it made, if any.
func (s *State) receipt(c access.Caller) (job.ID, bool) {
	id, ok := s.requests.receipts[c.RequestKey()]
	return id, ok
}

func (s *State) remember(c access.Caller, id job.ID) {
	if c.Request != "" {
		s.requests.add(c.RequestKey(), id, s.now)
		s.write(store.Put(records.TimeKey(records.RequestPrefix, s.now)+c.RequestKey(), id))
	}
}

func (r *requests) add(key string, id job.ID, at time.Time) {
	r.receipts[key] = id
	r.order = append(r.order, request{key, at})
}

func (s *State) forgetOldRequests() {
	r := &s.requests
	// A minute's worth goes at a time, so that this adds few commits.
	if len(r.order) == 0 || s.now.Sub(r.order[0].at) < rememberFor+time.Minute {
		return
	}
	for len(r.order) > 0 && s.now.Sub(r.order[0].at) > rememberFor {
		delete(r.receipts, r.order[0].key)
		r.order = r.order[1:]
	}
	s.write(store.Op{Key: records.RequestPrefix, End: records.TimeKey(records.RequestPrefix, s.now.Add(-rememberFor))})
}

func (s *State) loadRequests(r store.Reader) error {
	return store.Each(r, records.RequestPrefix, func(key string, id job.ID) error {
		_, key, _ = strings.Cut(strings.TrimPrefix(key, records.RequestPrefix), "/")
		s.requests.add(key, id, s.now)
		return nil
	})
}
