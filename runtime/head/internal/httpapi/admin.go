package httpapi

import (
	"net/http"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

// Admin is the routes that act on the server itself: enrolment, backup, profiles and shutdown.
type Admin struct {
	Loop      *loop.Loop
	Authority pki.Authority
	// Backup makes a backup in a file, which the route closes.
	Backup   func() (*os.File, error)
	ShutDown func()
	Log      zerolog.Logger
}

func (h *Admin) addTo(mux *router) {
	route(mux, socketOnly("POST /v1/hosts/{name}/enrol"), h.enrol)
	route(mux, socketOnly("POST /v1/hosts/{name}/enrol-member"), h.enrolMember)
	rawRoute(mux, socketOnly("GET /v1/backup"), h.backup)
	rawRoute(mux, socketOnly("GET /v1/profile/{name}"), profile)
	route(mux, socketOnly("POST /v1/shutdown"), func(r request, _ *api.None) (api.None, error) {
		err := r.caller.Require(access.Manager, "shut the server down")
		if err == nil {
			h.Log.Info().Stringer("caller", r.caller).Msg("shutting down on request")
			// A full disk must not keep the server from being stopped.
			if err := record(h.Loop, r.caller, api.AuditEntry{Action: api.AuditShutdown}); err != nil {
				h.Log.Error().Err(err).Msg("the shutdown is not in the audit trail")
			}
			h.ShutDown()
		}
		return api.None{}, err
	})
}

func (h *Admin) enrol(r request, e *api.Enrolment) (api.Credentials, error) {
	if err := r.caller.Require(access.Root, "certify a host"); err != nil {
		return api.Credentials{}, err
	}
	host, key := r.PathValue("name"), pki.Decode(e.PublicKey)
	credentials, err := h.Authority.Certify(host, key, time.Now())
	if err != nil {
		return api.Credentials{}, api.Errorf(api.BadValue, "%v", err)
	}
	err = h.Loop.Do(func(m *state.State) (err error) {
		entry := api.AuditEntry{Action: api.AuditEnrol, Targets: []string{host}}
		m.Audited(r.caller, entry, func() { err = m.Enrol(host, pki.Fingerprint(key)) })
		return err
	})
	if err != nil {
		return api.Credentials{}, err
	}
	return credentials, nil
}

func (h *Admin) backup(w http.ResponseWriter, r request, _ *api.None) error {
	if err := r.caller.Require(access.Root, "take a backup"); err != nil {
		return err
	}
	file, err := h.Backup()
	if err != nil {
		return err
	}
	defer file.Close()
	// A store that can no longer be written is the one that most needs a backup.
	if err := record(h.Loop, r.caller, api.AuditEntry{Action: api.AuditBackup}); err != nil {
		h.Log.Error().Err(err).Msg("the backup is not in the audit trail")
	}
	w.Header().Set("Content-Type", "application/gzip")
	http.ServeContent(w, r.Request, "", time.Time{}, file)
	return nil
}
