package httpapi

import (
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Audit is the routes of the audit trail.
type Audit struct {
	Loop  *loop.Loop
	Store store.Reader

	// reading makes listings take turns, since each reads the whole trail.
	reading sync.Mutex
}

func (h *Audit) addTo(mux *router) {
	route(mux, reads("POST /v1/audit", "List who changed what. For operators"), h.list)
	route(mux, socketOnly("POST /v1/audit/upgrades"), h.upgraded)
}

func (h *Audit) list(r request, q *api.AuditQuery) (api.Audit, error) {
	if err := r.caller.Require(access.Operator, "read the audit trail"); err != nil {
		return api.Audit{}, err
	}
	for _, target := range slices.Clone(q.Targets) {
		if id, err := r.view.ParseID(target); err == nil {
			q.Targets = append(q.Targets, audit.JobTargets(id)...)
		}
	}
	h.reading.Lock()
	defer h.reading.Unlock()
	return audit.List(r.Context(), h.Store, *q, time.Now().Add(-r.view.Settings.Spec.Server.AuditRetention()))
}

func (h *Audit) upgraded(r request, u *api.Upgrade) (api.None, error) {
	if err := r.caller.Require(access.Root, "record an upgrade"); err != nil {
		return api.None{}, err
	}
	if len(u.Hosts) == 0 || len(u.Hosts) > spec.MaxNodes {
		return api.None{}, api.Errorf(api.BadValue, "an upgrade is of 1 to %d hosts", spec.MaxNodes)
	}
	return api.None{}, record(h.Loop, r.caller, api.AuditEntry{Action: api.AuditUpgrade, Author: u.Author, Targets: u.Hosts, Detail: "new programs for the " + u.Daemon})
}

// record enters something that changes no record.
func record(l *loop.Loop, c access.Caller, e api.AuditEntry) error {
	return l.Change(c, func(m *state.State) error {
		m.Audit(c, e)
		return nil
	})
}
