package httpapi

import (
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// Cluster is the routes about the server, its queues and its nodes.
type Cluster struct {
	Loop *loop.Loop
	// Host is this machine's declared name.
	Host    string
	Started time.Time
	// ReportLocal is the field "local" of the status.
	ReportLocal bool
	// Dashboard says how the dashboard stands, or is nil while it is off.
	Dashboard func() *api.WebStatus
	// AccountingError, if set, gives the status's field of that name.
	AccountingError func() string
	// Backups, if set, gives the status's field of that name.
	Backups func() *api.BackupStatus
}

func (h *Cluster) addTo(mux *router) {
	route(mux, reads("GET /v1/identity", "Say who calls"), func(r request, _ *api.None) (api.Identity, error) {
		return api.Identity{
			Server: r.view.Name(), User: r.caller.Name, Host: r.caller.Host,
			SubmitFilter: r.view.Settings.Spec.Server.SubmitFilter, Aliases: strings.Join(r.view.Settings.Aliases(), ","),
		}, nil
	})
	route(mux, reads("GET /v1/cluster", "Show the server and its queues"), cluster)
	route(mux, reads("GET /v1/nodes", "List the nodes"), nodes)
	route(mux, reads("GET /v1/status", "Show how the server and the hosts stand", flag("jobs", "With false, the jobs are not counted.")), h.status)
	route(mux, changes("POST /v1/nodes/{name}/marks", "Take a node offline, put it back, or note something. For operators"), func(r request, marks *api.NodeMarks) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.MarkNode(r.caller, r.PathValue("name"), *marks) })
	})
}

func cluster(r request, _ *api.None) (api.Cluster, error) {
	return query.Cluster(r.view, time.Now()), nil
}

func nodes(r request, _ *api.None) (api.Nodes, error) { return query.Nodes(r.view), nil }

func (h *Cluster) status(r request, _ *api.None) (api.Status, error) {
	status := api.Status{
		Name: r.view.Name(), Version: release.Version, Local: h.ReportLocal, Started: h.Started, Leader: h.Host, Web: h.Dashboard(), Awaited: r.view.Awaited(),
		Hosts: query.Hosts(r.view), ConfigStatus: configStatus(r.view, r.caller),
	}
	if h.Backups != nil {
		status.Backups = h.Backups()
	}
	if !seesConfiguration(r.caller) {
		status.Backups = status.Backups.Public()
	}
	if r.caller.Role < access.Root {
		for i := range status.Hosts {
			status.Hosts[i].Setup.Digest = "" // it covers the hooks' secrets, and could confirm a guess
		}
	}
	if h.AccountingError != nil {
		status.AccountingError = h.AccountingError()
	}
	if r.URL.Query().Get("jobs") != "false" {
		status.Jobs, _ = r.view.Counts.ByState(time.Now())
	}
	return status, nil
}
