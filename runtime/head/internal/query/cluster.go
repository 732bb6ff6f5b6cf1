package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Cluster is the server and its queues, with their jobs counted.
func Cluster(v *state.View, now time.Time) api.Cluster {
	t := v.Settings
	all, byQueue := v.Counts.ByState(now)
	c := api.Cluster{
		Name: t.Name, Version: release.Version, Settings: t.Spec.Server, Changed: t.Changed,
		NextJobNumber: v.NextNumber, Jobs: all, Queues: []api.Queue{},
	}
	for _, name := range slices.Sorted(maps.Keys(t.Spec.Queues)) {
		c.Queues = append(c.Queues, api.Queue{Name: name, Queue: t.Spec.Queues[name], Draining: t.Draining[name], Jobs: byQueue[name]})
	}
	return c
}

// Nodes lists the compute nodes, with the jobs that run on them.
func Nodes(v *state.View) api.Nodes {
	list := api.Nodes{Server: v.Name(), Nodes: []api.Node{}}
	for h := range v.Hosts() {
		if h.Node == nil {
			continue
		}
		n := api.Node{
			Name: h.Name, NP: h.NP(), Mem: h.Mem(), GPUs: h.GPUCount(), Properties: h.Node.Properties, Timeshared: h.Node.Timeshared,
			Down: h.Down(), Offline: h.Offline, Draining: h.Draining != nil, Note: h.Note, Fault: cmp.Or(h.Trouble(), h.Shortage()), Mom: h.Mom,
			Resources: resource.AmountsOf(h.Node.Resources), ResourcesInUse: h.Held().Without(resource.GPUs), GPUDevices: h.GPUDevices(),
			Absence: v.Absence(h),
		}
		for _, t := range h.Tenants {
			if !t.Exited && !t.Suspended {
				n.Jobs = append(n.Jobs, api.NodeJob{ID: t.ID, Share: t.Share})
			}
		}
		list.Nodes = append(list.Nodes, n)
	}
	return list
}

// Hosts lists every host that runs a mom, submit hosts too.
func Hosts(v *state.View) []api.Host {
	list := []api.Host{}
	for h := range v.Hosts() {
		host := api.Host{
			Name: h.Name, Node: h.Node != nil, Down: h.Down(), Offline: h.Offline, Draining: h.Draining != nil,
			Fault: h.Trouble(), Jobs: len(h.Tenants), Key: h.Key, Mom: h.Mom, Absence: v.Absence(h), Setup: h.Setup,
		}
		if h.Node != nil {
			host.Address = h.Node.Address
		}
		list = append(list, host)
	}
	return list
}
