package mom

import (
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// renew extends the starts that have not begun. It follows the answer to a beat, by when
// the server has stopped or forgotten every attempt of the Hello that it has given up.
func (m *mom) renew(lease link.Lease) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lease = lease
	storeTag := runfolder.StoreTag(m.store)
	for _, r := range m.runs {
		if r.progress.Stage >= job.Running || r.storeTag != storeTag || r.stopping.Err() != nil {
			continue
		}
		r.lease = lease
		offer(r.renewed, struct{}{})
		if len(r.requests) == 0 { // renewals must not crowd out other requests during a long stage-in
			r.tell(runfolder.Request{Lease: &lease})
		}
	}
}

// awaitLease returns the start's lease once that is valid, or false if the start is stopped first.
func (m *mom) awaitLease(r *run) (link.Lease, bool) {
	for r.stopping.Err() == nil {
		m.mu.Lock()
		lease := r.lease
		m.mu.Unlock()
		if lease.Valid(link.Now()) {
			return lease, true
		}
		select {
		case <-r.renewed:
		case <-r.stopping.Done():
		}
	}
	return link.Lease{}, false
}

// inReachSince reports whether the server has answered without a break since then.
func (m *mom) inReachSince(then link.Uptime) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lease.UnbrokenSince(then, link.Now())
}
