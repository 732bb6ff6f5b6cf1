package httpapi

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joining"
)

// JoinSecrets is the routes that make, list and revoke them.
type JoinSecrets struct{ Desk *joining.Desk }

func (h *JoinSecrets) addTo(mux *router) {
	route(mux, socketOnly("GET /v1/join-secrets"), func(r request, _ *api.None) ([]api.JoinSecret, error) {
		return h.Desk.List(r.caller)
	})
	route(mux, socketOnly("POST /v1/join-secrets"), func(r request, by *api.JoinChange) (api.JoinFile, error) {
		return h.Desk.NewSecret(r.caller, by.Author)
	})
	route(mux, socketOnly("POST /v1/join-secrets/{id}/revoke"), func(r request, by *api.JoinChange) (api.None, error) {
		return api.None{}, h.Desk.Revoke(r.caller, r.PathValue("id"), by.Author)
	})
}
