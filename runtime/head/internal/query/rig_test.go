package query

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// cluster is the real state machine with two nodes of two slots, whose jobs never end.
type cluster struct {
	*testing.T
	machine *state.State
	now     time.Time
}

func config() *spec.Spec {
	return &spec.Spec{
		Server: spec.Server{
			Name: "lab", DefaultQueue: "batch", Scheduling: true, MaxArraySize: 1 << 20, KeepCompleted: 300,
			NodeDownAfter: 1 << 20, NodeLostAfter: 1 << 20, SubmitHosts: []string{"login"},
		},
		Nodes:  map[string]spec.Node{"n[1-2]": {NP: 2}},
		Queues: map[string]spec.Queue{"batch": {Enabled: true, Started: true}, "long": {Enabled: true, Started: true}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{T: t, now: time.Unix(1_800_000_000, 0)}
	machine, err := state.Load(store.Memory{}, state.Site{Host: "head"}, c.now)
	c.must(err)
	c.machine = machine
	machine.Revise(api.Source{}, state.Overlay{InForce: config()})
	for _, name := range []string{"n1", "n2"} {
		machine.Connect(name, link.Hello{Facts: api.Facts{Mem: 8 << 30}})
		machine.Beat(name, link.Beat{})
	}
	return c
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) view() *state.View {
	_, v := c.machine.Finish()
	return v
}

func user(name string) access.Caller {
	return access.Caller{User: account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: "staff"}}}, Host: "head"}
}

var operator = access.Caller{User: account.User{Name: "otto"}, Host: "head", Role: access.Operator}

// submit takes the JSON of an api.Submission by alice, and lets the scheduler see the job.
func (c *cluster) submit(submission string) job.ID {
	c.Helper()
	defer c.view()
	return c.submitUnseen(submission)
}

func (c *cluster) submitUnseen(submission string) job.ID {
	c.Helper()
	sub := &api.Submission{WorkDir: "/", Options: job.Options{Name: "job"}}
	c.must(json.Unmarshal([]byte(submission), sub))
	alice := user("alice")
	id, err := c.machine.Submit(alice, alice.User, sub, nil)
	c.must(err)
	return id
}

const wholeClusterForAnHour = `{"resources": {"nodes": "2:ppn=2", "walltime": 3600}}`
