package state

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The nodeDownAfter and nodeLostAfter of modelCluster.
const downAfter, lostAfter = 20 * time.Second, 60 * time.Second

func modelCluster(nodes string) *spec.Spec {
	return &spec.Spec{
		Server: spec.Server{
			Name: "sim", DefaultQueue: "batch", Scheduling: true, MaxArraySize: 1000, MaxStartFailures: 3,
			KeepCompleted: 30, KeepHistory: 1 << 30, NodeDownAfter: 20, NodeLostAfter: 60,
		},
		Nodes: map[string]spec.Node{nodes: {NP: 2}},
		Queues: map[string]spec.Queue{
			"batch": {Enabled: true, Started: true},
			"small": {Enabled: true, Started: true, MaxQueuable: 8},
			"route": {Enabled: true, Started: true, Route: []string{"small"}},
		},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
}

func user(name string, role access.Role) access.Caller {
	return access.Caller{User: account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: name}}}, Host: "head", Role: role}
}

func revise(s *State, config *spec.Spec) { s.Revise(api.Source{}, Overlay{InForce: config}) }

// world is a server, its disk and its clock. It has three enrolled nodes, whose words the test supplies.
type world struct {
	now    time.Time
	disk   store.Memory
	server *State
	epoch  int64
	nodes  []string
}

func newWorld() *world {
	w := &world{now: time.Unix(1_800_000_000, 0), disk: store.Memory{}, nodes: []string{"n1", "n2", "n3"}}
	w.restart()
	revise(w.server, modelCluster("n[1-3]"))
	for _, name := range w.nodes {
		if err := w.server.Enrol(name, "key"); err != nil {
			panic(err)
		}
	}
	w.finish()
	return w
}

func (w *world) restart() {
	w.epoch++
	server, err := Load(w.disk, Site{Host: "head", Epoch: w.epoch}, w.now)
	if err != nil {
		panic(err)
	}
	w.server = server
}

// finish ends a turn of the server's loop.
func (w *world) finish() {
	batch, _ := w.server.Finish()
	w.disk.Apply(batch.Groups)
}

// connect brings every node up.
func (w *world) connect() {
	for _, name := range w.nodes {
		w.server.Connect(name, link.Hello{Spool: "spool"})
		w.server.Beat(name, link.Beat{})
	}
	w.finish()
}

// listen lets time pass while the server's loop turns every second.
func (w *world) listen(d time.Duration) {
	for range d / time.Second {
		w.now = w.now.Add(time.Second)
		w.server.Advance(w.now)
	}
}

// restore starts the server from a backup.
func (w *world) restore(backup store.Memory, taken time.Time) {
	groups, err := recovery.Restored(backup, recovery.Operator{}, taken, w.now)
	if err != nil {
		panic(err)
	}
	backup.Apply(groups)
	w.disk = backup
	w.restart()
}
