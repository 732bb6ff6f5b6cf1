package httpapi

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// checkHostLists refuses a misspelt name, which would leave a job on the very node that it meant to avoid.
// A node that leaves the cluster later does not count against the jobs that name it.
func checkHostLists(v *state.View, hosts job.Hosts) error {
	for _, list := range []hostlist.List{hosts.Only, hosts.Include, hosts.Exclude} {
		names, _ := list.Names() // the state refuses a malformed list
		for _, name := range names {
			if v.Host(name) == nil {
				return &api.Error{Code: api.UnknownNode, About: job.AboutHost, Cause: "the host list names " + name + ", which is no node of this cluster"}
			}
		}
	}
	return nil
}
