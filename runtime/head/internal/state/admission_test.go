package state

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/sim"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// someResources takes one item, which may be empty, from each choice.
func someResources(r *rand.Rand, choices ...[]string) (l resource.List) {
	for _, choice := range choices {
		if name, text, set := strings.Cut(oneOf(r, choice...), "="); set {
			if err := l.Set(name, text); err != nil {
				panic(err)
			}
		}
	}
	return l
}

// someSite has execution queues a and b, and r, which routes to them.
func someSite(r *rand.Rand) *spec.Spec {
	defaults := func() resource.List {
		return someResources(r, []string{"", "", "mem=2gb", "pmem=1gb"}, []string{"", "walltime=600"})
	}
	maxima := func() resource.List {
		return someResources(r, []string{"", "", "mem=4gb", "mem=8gb", "mem=1tb", "pmem=2gb"}, []string{"", "", "walltime=1800", "procs=2"})
	}
	config := modelCluster("")
	config.Nodes = map[string]spec.Node{"n[1-3]": {NP: 4, Mem: resource.Bytes(8 << 30)}}
	config.Scheduler.Policy = spec.FCFS
	config.Server.DefaultQueue, config.Server.Default, config.Server.Max = "a", defaults(), maxima()
	config.Queues = map[string]spec.Queue{}
	routes := map[string][]string{"r": {"a", "b"}}
	for _, name := range []string{"a", "b", "r"} {
		config.Queues[name] = spec.Queue{
			Route: routes[name], Enabled: r.IntN(8) > 0, Started: true, Default: defaults(), Max: maxima(),
			Min:         someResources(r, []string{"", "", "", "mem=1gb", "procs=2"}),
			MaxQueuable: oneOf(r, 0, 0, 3), MaxUserQueuable: oneOf(r, 0, 0, 2),
			ACL: oneOf(r, spec.ACL{}, spec.ACL{}, spec.ACL{}, spec.ACL{Users: []string{"alice"}},
				spec.ACL{Groups: []string{"bob"}}, spec.ACL{Hosts: []string{"elsewhere"}}),
		}
	}
	return config
}

// Jobs that arrive together are refused, routed and started alike by the server and the simulator.
func TestTheSimulatorAdmitsAsTheServerDoes(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(200) {
		w, random := newWorld(), rand.New(rand.NewPCG(seed, 0))
		config := someSite(random)
		revise(w.server, config)
		w.connect()

		var records strings.Builder
		ids := make([]*job.ID, 12) // nil for a refused job
		for i := range ids {
			c := user(oneOf(random, "alice", "bob"), access.User)
			asked := someResources(random,
				[]string{"", "nodes=1:ppn=2", "nodes=2", "procs=3", "select=2:ncpus=1:mem=3gb", "select=1:mem=1gb+1:ncpus=2"},
				[]string{"", "", "", "mem=512mb", "mem=6gb", "pmem=3gb"}, []string{"", "walltime=300", "walltime=3600"})
			queue := oneOf(random, "a", "b", "r")
			sub := &api.Submission{Options: job.Options{Name: "job", Queue: queue, Resources: asked}, WorkDir: "/"}
			if id, err := w.server.Submit(c, c.User, sub, nil); err == nil {
				ids[i] = &id
			}
			fmt.Fprintf(&records, "01/15/2027 08:00:00;E;%d.sim;user=%s group=%[2]s owner=%[2]s@head queue=%s qtime=%d start=%[4]d end=%d Exit_status=0",
				i, c.Name, queue, w.now.Unix(), w.now.Unix()+100)
			for name, text := range asked.All() {
				fmt.Fprintf(&records, " Resource_List.%s=%s", name, text)
			}
			records.WriteString("\n")
		}
		w.finish()

		workload, err := sim.Read("records", strings.NewReader(records.String()))
		if err != nil {
			t.Fatal(err)
		}
		result, err := sim.Replay(t.Context(), workload, config, func(int) {})
		if err != nil {
			t.Fatal(err)
		}
		for i, fate := range result.Fates {
			live, replayed := "refused", "refused"
			if ids[i] != nil {
				j := w.server.Job(*ids[i])
				live = fmt.Sprintf("%s in %s", j.Phase, j.Queue)
			}
			switch {
			case fate.Unrouted:
				replayed = "waiting in r"
			case fate.Refusal == "" && fate.Start == 0:
				replayed = "active in " + fate.Queue
			case fate.Refusal == "":
				replayed = "waiting in " + fate.Queue
			}
			// The server's answer is of the first instant, and the replay goes on until there is room.
			routedLater := live == "waiting in r" && strings.HasPrefix(replayed, "waiting")
			if live != replayed && !routedLater {
				t.Fatalf("seed %d: job %d is %s on the server and %s in the replay (%+v)\n%s", seed, i, live, replayed, fate, &records)
			}
			seen[live]++
		}
	}
	for _, outcome := range []string{"refused", "active in a", "active in b", "waiting in a", "waiting in r"} {
		if seen[outcome] < 20 {
			t.Errorf("only %d jobs were %s", seen[outcome], outcome)
		}
	}
}
