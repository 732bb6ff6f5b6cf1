package supervisor

import (
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/eventloop"
)

// awaitLease waits, if the start has expired, until the mom renews it or ends the attempt.
// The server may have given it up, and run the job elsewhere.
func (a *attempt) awaitLease() {
	a.loop.Await(eventloop.Forever, func() bool { return a.verdict != nil || a.Lease == nil || a.Lease.Valid(link.Now()) })
}

// inReachSince reports whether the server has answered the mom without a break since then.
func (a *attempt) inReachSince(then link.Uptime) bool {
	return a.Lease == nil || a.Lease.UnbrokenSince(then, link.Now())
}

func (a *attempt) renewLease(lease *link.Lease) {
	if a.Lease != nil && lease.Until > a.Lease.Until {
		a.Lease = lease
	}
}
