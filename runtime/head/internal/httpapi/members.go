package httpapi

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
)

// addMembers serves what users may submit with.
func (h *Jobs) addMembers(mux *router) {
	route(mux, reads("GET /v1/members", "List the accounts and QOS that users may submit with", repeated("user", "The users.")), func(r request, _ *api.None) ([]api.Member, error) {
		return query.Members(r.view, r.caller, r.URL.Query()["user"], h.Users)
	})
}
