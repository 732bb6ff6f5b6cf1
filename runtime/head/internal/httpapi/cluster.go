package httpapi

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/resource"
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
}

func (h *Cluster) addTo(mux *router) {
	route(mux, "GET /v1/identity", func(r request, _ *api.None) (api.Identity, error) {
		return api.Identity{
			Server: r.view.Name(), User: r.caller.Name, Host: r.caller.Host,
			SubmitFilter: r.view.Settings.Spec.Server.SubmitFilter, Aliases: strings.Join(r.view.Settings.Aliases(), ","),
		}, nil
	})
	route(mux, "GET /v1/cluster", cluster)
	route(mux, "GET /v1/nodes", nodes)
	route(mux, "GET /v1/status", h.status)
	route(mux, "POST /v1/nodes/{name}/marks", func(r request, marks *api.NodeMarks) (api.None, error) {
		return api.None{}, h.Loop.Change(r.caller, func(m *state.State) error { return m.MarkNode(r.caller, r.PathValue("name"), *marks) })
	})
}

func cluster(r request, _ *api.None) (api.Cluster, error) {
	t := r.view.Settings
	all, byQueue := query.Count(r.view, time.Now())
	c := api.Cluster{
		Name: t.Name, Version: release.Version, Settings: t.Spec.Server, Changed: t.Changed,
		NextJobNumber: r.view.NextNumber, Jobs: all, Queues: []api.Queue{},
	}
	for _, name := range slices.Sorted(maps.Keys(t.Spec.Queues)) {
		c.Queues = append(c.Queues, api.Queue{Name: name, Queue: t.Spec.Queues[name], Draining: t.Draining[name], Jobs: byQueue[name]})
	}
	return c, nil
}

func nodes(r request, _ *api.None) (api.Nodes, error) {
	list := api.Nodes{Server: r.view.Name(), Nodes: []api.Node{}}
	for h := range r.view.Hosts() {
		if h.Node == nil {
			continue
		}
		n := api.Node{
			Name: h.Name, NP: h.NP(), Mem: h.Mem(), GPUs: h.Node.GPUs, Properties: h.Node.Properties, Timeshared: h.Node.Timeshared,
			Down: h.Down(), Offline: h.Offline, Draining: h.Draining != nil, Note: h.Note, Fault: h.Trouble(), Mom: h.Mom,
			Resources: resource.AmountsOf(h.Node.Resources), ResourcesInUse: h.Held().Without(resource.GPUs),
		}
		for _, t := range h.Tenants {
			if !t.Exited && !t.Suspended {
				n.Jobs = append(n.Jobs, api.NodeJob{ID: t.ID, Share: t.Share})
			}
		}
		list.Nodes = append(list.Nodes, n)
	}
	return list, nil
}

func (h *Cluster) status(r request, _ *api.None) (api.Status, error) {
	status := api.Status{
		Name: r.view.Name(), Version: release.Version, Local: h.ReportLocal, Started: h.Started, Leader: h.Host, Web: h.Dashboard(), Awaited: r.view.Awaited(),
		Hosts: []api.Host{}, ConfigStatus: configStatus(r.view, r.caller),
	}
	if r.URL.Query().Get("jobs") != "false" {
		status.Jobs, _ = query.Count(r.view, time.Now())
	}
	for h := range r.view.Hosts() {
		host := api.Host{
			Name: h.Name, Node: h.Node != nil, Down: h.Down(), Offline: h.Offline, Draining: h.Draining != nil,
			Fault: h.Trouble(), Jobs: len(h.Tenants), Key: h.Key, Mom: h.Mom,
		}
		if h.Node != nil {
			host.Address = h.Node.Address
		}
		status.Hosts = append(status.Hosts, host)
	}
	return status, nil
}
