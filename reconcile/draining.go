package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// A node that has left the files must go on reaching the server for as long as it has jobs, and after a
// restore until it has told what ran on it. Meanwhile the server may have got another host, address or port.

// awaited reports whether no job starts until the host has reported to a restored server.
func (s *Session) awaited(name string) bool {
	return s.status != nil && slices.Contains(s.status.Awaited, name)
}

// stillNeeded reports whether the server must yet hear from a removed host.
func (s *Session) stillNeeded(h *host) bool {
	return s.known[h.Name].Jobs > 0 || s.awaited(h.Name)
}

// misdirected reports whether that host's mom is stopped, or looks for the server where it no longer is.
func (s *Session) misdirected(h *host) bool {
	return s.stillNeeded(h) && h.err == nil && s.installedAs(h) && !h.state.Seeks(h.Role)
}

// spared reports whether a host that only a backup names is to be left alone once it has drained. One
// that cannot be reached may be long gone, and the old server host has the only copy of a later state.
func (h *host) spared() bool { return h.unlisted && (h.err != nil || h.state.Embedded) }

// reachRemoved comes before the commit, with which the server would let go of a node that it has yet to hear from.
func (r *run) reachRemoved(ctx context.Context) {
	if hosts := those(r.removed, r.misdirected); len(hosts) > 0 {
		r.Progress.Begin(len(hosts))
		r.fail(r.work(hosts, "done", func(h *host) error {
			return r.momChange(h).Make(ctx, h.conn, r.cluster(h, func(is api.Host) bool { return is.Connected || is.Name == "" }))
		})...)
		r.Progress.End()
	}
	for _, name := range r.Forget {
		if r.awaited(name) {
			r.giveUpOn(ctx, name)
		}
	}
	var coming []*host
	for _, h := range those(r.removed, func(h *host) bool { return r.awaited(h.Name) && h.err == nil && !r.result.failed(h.Name) }) {
		if r.installedAs(h) {
			coming = append(coming, h)
		} else {
			r.giveUpOn(ctx, h.Name) // it has no ledger any more
		}
	}
	r.fail(each(coming, func(h *host) error {
		patient, cancel := context.WithTimeout(ctx, r.Patience)
		defer cancel()
		err := r.roster.await(patient, h.Name, func(is api.Host) bool { return is.Connected || is.Name == "" })
		if errors.Is(err, context.DeadlineExceeded) {
			return errors.Join(errors.New("it has not reported since the restore"), provision.CheckPath(ctx, h.conn, h.Role))
		}
		return err
	})...)
}

// giveUpOn lets jobs start without a node's report.
func (r *run) giveUpOn(ctx context.Context, name string) {
	if err := r.client.MarkNode(ctx, name, api.NodeMarks{Offline: new(true)}); err != nil {
		r.fail(&Failure{name, err})
	}
}

// unreported is the doctor's check of the nodes that the server must hear from and does not.
func (s *Session) unreported() (failures []*Failure) {
	for _, h := range s.hosts() {
		switch {
		case slices.Contains(s.removed, h) && s.misdirected(h):
			failures = append(failures, &Failure{h.Name, errors.New("it is draining, and its mom is stopped or looks for the server elsewhere; run torsion apply")})
		case s.awaited(h.Name):
			failures = append(failures, &Failure{h.Name,
				errors.New("it has not reported since the restore, so no job starts anywhere; run torsion apply, or give up on it with pbsnodes -o")})
		}
	}
	return failures
}
