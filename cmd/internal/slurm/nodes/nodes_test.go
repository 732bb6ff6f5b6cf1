package nodes

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestStates(t *testing.T) {
	using := func(slots int) []api.NodeJob { return []api.NodeJob{{Share: job.Share{Slots: idset.Range(1, slots)}}} }
	for want, n := range map[string]api.Node{
		"idle idle idle ":                                   {},
		"mix mixed mixed ":                                  {Jobs: using(1)},
		"alloc allocated allocated ":                        {Jobs: using(2)},
		"drng draining mixed+drain fan":                     {Jobs: using(1), Offline: true, Note: "fan"},
		"drain drained idle+drain offline":                  {Offline: true},
		"down* down* down+not_responding Not responding":    {Down: true},
		"down down down disk full":                          {Down: true, Fault: "disk full", Mom: api.Mom{Connected: true}},
		"idle~ idle~ idle+powered_down ":                    {Down: true, Absence: api.Absence{Power: api.PowerAsleep}},
		"drain* drained* down+drain+not_responding away: x": {Down: true, Absence: api.Absence{Away: "x"}},
	} {
		n.NP = 2
		node := New(api.Cluster{}, []api.Node{n}).Nodes[0]
		s := node.State()
		if got := s.Short() + " " + s.Long() + " " + s.Complete() + " " + node.Reason(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPartitionsHaveTheNodesOfTheirJobs(t *testing.T) {
	c := New(api.Cluster{Queues: []api.Queue{
		{Name: "big", Queue: spec.Queue{NeedNodes: []string{"big"}}},
		{Name: "first", Queue: spec.Queue{QueuePolicy: spec.QueuePolicy{Hosts: []string{"n[1-2]"}}}},
		{Name: "route", Queue: spec.Queue{Route: []string{"big", "first", "route"}}},
	}}, []api.Node{{Name: "n1"}, {Name: "n2"}, {Name: "n3"}, {Name: "n4", Properties: []string{"big"}}})
	for i, want := range []string{"n4", "n[1-2]", "n[1-2,4]"} {
		if got := Fold(c.Partitions[i].Nodes); got != want {
			t.Errorf("%s has %s, want %s", c.Partitions[i].Name, got, want)
		}
	}
}
