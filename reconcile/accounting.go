package reconcile

import (
	"context"

	"github.com/torsion-hpc/torsion/provision"
)

// A server that joins others learns from etcd only the accounting records that follow.
// Without the earlier ones, its usage reports and backups would be wrong once it leads.

// joins reports whether the host is about to become one more server of a cluster that has a state.
func (s *Session) joins(h *host) bool {
	return h.Etcd != nil && !h.state.HasStore && !runsServer(h.state) && s.anyServer(hasStore)
}

// accountingSource is a server with all the records, the leader if it can be, or nil.
func (s *Session) accountingSource() (source *host) {
	for _, h := range append(s.serversSeen(), s.formerHeads()...) {
		leads := s.status != nil && s.status.Leader == h.Name
		if h.state.HasStore && !h.state.AccountingDue && (source == nil || leads) {
			source = h
		}
	}
	return source
}

func (s *Session) needsAccounting(h *host) bool {
	return (h.state.AccountingDue || s.joins(h)) && s.accountingSource() != nil
}

func (r *run) noteJoiningServers(ctx context.Context) error {
	return joined(each(those(r.serversSeen(), r.joins), func(h *host) error { return provision.NoteAccountingDue(ctx, h.conn) }))
}

// copyAccounting comes after the commit, from which on the leader keeps new records for every server of the files.
func (r *run) copyAccounting(ctx context.Context) {
	r.copyAccountingTo(ctx, r.serversSeen())
}

func (r *run) copyAccountingTo(ctx context.Context, servers []*host) {
	hosts := those(servers, func(h *host) bool { return r.needsAccounting(h) && !r.result.failed(h.Name) })
	if len(hosts) == 0 {
		return
	}
	source := r.accountingSource()
	r.Progress.Begin(len(hosts))
	defer r.Progress.End()
	for i := range hosts { // one by one, since each is stopped
		r.fail(r.work(hosts[i:i+1], "accounting copied", func(h *host) error {
			r.Progress.Doing(h.Name, "copying the accounting files")
			return provision.CopyAccounting(ctx, source.conn, h.conn)
		})...)
	}
}
