package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// fleet is a world that keeps the orders to reboot and the power scripts that the server has given.
type fleet struct {
	*world
	t        *testing.T
	boots    map[string]int
	effects  []string
	switches []power.Switch
}

var rootOnHead = user("root", access.Root)

func newFleet(t *testing.T, change func(*spec.Spec)) *fleet {
	f := &fleet{world: newWorld(), t: t, boots: map[string]int{}}
	f.configure(change)
	f.join(f.nodes...)
	return f
}

func (f *fleet) configure(change func(*spec.Spec)) {
	config := modelCluster("n[1-3]")
	change(config)
	revise(f.server, config)
	f.turn()
}

func (f *fleet) turn() {
	batch, _ := f.server.Finish()
	f.disk.Apply(batch.Groups)
	for _, o := range batch.Orders {
		if r := o.Reboot; r != nil && (r.Command == "" || r.Boot == f.boot(o.Host)) {
			f.effects = append(f.effects, strings.TrimSpace(o.Host+" reboot "+r.Command))
		}
	}
	for _, s := range batch.Switches {
		f.effects = append(f.effects, s.Node+" "+s.Script.Script)
		f.switches = append(f.switches, s)
	}
}

// pass turns the loop only when the server asks for it.
func (f *fleet) pass(d time.Duration) {
	for range d / time.Second {
		f.now = f.now.Add(time.Second)
		if due := f.server.Due(); !due.IsZero() && !due.After(f.now) {
			f.server.Advance(f.now)
			f.turn()
		}
	}
	f.server.Advance(f.now)
}

func (f *fleet) boot(name string) string { return fmt.Sprint("boot", f.boots[name]) }

func (f *fleet) join(names ...string) {
	for _, name := range names {
		f.server.Connect(name, link.Hello{Spool: "spool", Facts: api.Facts{Boot: f.boot(name)}})
		f.server.Beat(name, link.Beat{})
	}
	f.turn()
}

func (f *fleet) leave(names ...string) {
	for _, name := range names {
		f.server.Disconnect(name)
		f.boots[name]++
	}
	f.turn()
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
	f.turn()
}

func (f *fleet) reboot(o api.RebootOptions) {
	f.t.Helper()
	f.must(f.server.StartReboot(rootOnHead, &api.NewReboot{Nodes: f.nodes, RebootOptions: o}))
}

func (f *fleet) endScripts(failure string) {
	for _, s := range f.switches {
		f.server.Switched(s, failure)
	}
	f.switches = nil
	f.turn()
}

// want checks the effects since the last check, without repeats, and then each node.
func (f *fleet) want(effects, nodes string) {
	f.t.Helper()
	var states []string
	for _, name := range f.nodes {
		h := f.server.Host(name)
		state := string(h.Power.State) + string(h.Reboot.Stage)
		if h.Offline {
			state += "+offline"
		}
		if h.TakesJobs() {
			state += "+up"
		}
		states = append(states, strings.TrimPrefix(state, "+"))
	}
	slices.Sort(f.effects)
	gotEffects, gotNodes := strings.Join(slices.Compact(f.effects), ", "), strings.Join(states, " ")
	f.effects = nil
	if gotEffects != effects || gotNodes != nodes {
		f.t.Fatalf("got  %q with nodes %q\nwant %q with nodes %q", gotEffects, gotNodes, effects, nodes)
	}
}

func unchanged(*spec.Spec) {}

func TestARebootOutlivesTheServerAndRebootsNoNodeTwice(t *testing.T) {
	f := newFleet(t, unchanged)
	f.must(f.server.MarkNode(rootOnHead, "n2", api.NodeMarks{Offline: new(true)}))
	f.reboot(api.RebootOptions{})
	f.want("n1 reboot", "rebooting waiting+offline waiting+up")

	// A mom that comes back in the same boot has not rebooted, and is told again.
	f.restart()
	f.join(f.nodes...)
	f.want("n1 reboot", "rebooting waiting+offline waiting+up")

	// The time without a server does not count against the node.
	f.leave("n1")
	f.now = f.now.Add(time.Hour)
	f.restart()
	f.join("n2", "n3")
	f.server.Connect("n1", link.Hello{Spool: "spool", Facts: api.Facts{Boot: f.boot("n1")}})
	f.server.Beat("n1", link.Beat{Unhealthy: "no scratch yet"})
	f.pass(time.Minute)
	f.want("", "checking waiting+offline waiting+up")
	f.join("n1")
	f.want("n2 reboot", "done+up rebooting+offline waiting+up")
	for _, name := range []string{"n2", "n3"} {
		f.leave(name)
		f.join(name)
	}
	f.want("n3 reboot", "done+up done+offline done+up")
	if f.server.Reboot.State != api.RebootFinished {
		t.Errorf("the run is %s", f.server.Reboot.State)
	}
}

func TestARebootStopsAtANodeThatDoesNotComeBack(t *testing.T) {
	f := newFleet(t, unchanged)
	f.reboot(api.RebootOptions{Timeout: time.Minute})
	f.leave("n1")
	f.pass(2 * time.Minute)
	f.want("n1 reboot", "failed+offline waiting+up waiting+up")
	if run := f.server.Reboot; run.State != api.RebootStopped || run.Why != "n1: it did not come back within 1m0s" {
		t.Errorf("the run is %s: %s", run.State, run.Why)
	}
	f.leave("n3")
	f.must(f.server.ResumeReboot(rootOnHead))
	f.leave("n2")
	f.join("n2")
	f.pass(2 * time.Minute)
	f.want("n2 reboot", "failed+offline done+up skipped")
}

func TestACommandComesBeforeTheReboot(t *testing.T) {
	f := newFleet(t, unchanged)
	ask := api.NewReboot{Nodes: f.nodes, RebootOptions: api.RebootOptions{Command: "upgrade", Batch: 3}}
	if f.server.StartReboot(user("boss", access.Manager), &ask) == nil {
		t.Fatal("a manager may run a command")
	}
	f.reboot(ask.RebootOptions)
	f.want("n1 reboot upgrade, n2 reboot upgrade, n3 reboot upgrade", "updating updating updating")
	id := f.server.Reboot.ID
	f.leave("n3") // the command has rebooted it
	f.join("n3")
	f.server.RebootAnswered("n1", link.RebootOutcome{ID: id})
	f.server.RebootAnswered("n2", link.RebootOutcome{ID: id, Failure: "status 100", Output: "disk full"})
	f.server.RebootAnswered("n3", link.RebootOutcome{ID: id})
	f.turn()
	f.want("n1 reboot", "rebooting failed+offline done+up")
}

func TestHeadsRebootLastAndAlone(t *testing.T) {
	f := newFleet(t, func(c *spec.Spec) { c.Server.Hosts = []string{"n1", "n2"} })
	if f.server.StartReboot(user("op", access.Operator), &api.NewReboot{Nodes: f.nodes}) == nil {
		t.Fatal("an operator may reboot a head")
	}
	f.server.ServersCounted(2)
	f.reboot(api.RebootOptions{Batch: 3})
	f.want("n3 reboot", "waiting+up waiting+up rebooting")
	f.leave("n3")
	f.join("n3")
	f.leave("n1")
	f.join("n1")
	f.want("n1 reboot", "done+up waiting+up done+up")
	f.leave("n1")
	f.pass(2 * time.Minute)
	f.want("", "done skipped+up done+up")
}

func threeHeads(c *spec.Spec) { c.Server.Hosts = []string{"n1", "n2", "n3"} }

func TestNoHeadRebootsWhileAnotherHasNoServer(t *testing.T) {
	f := newFleet(t, threeHeads)
	f.server.ServersCounted(2)
	f.reboot(api.RebootOptions{})
	f.want("", "waiting+up waiting+up waiting+up")
	f.server.ServersCounted(3)
	f.pass(time.Second)
	f.want("n1 reboot", "rebooting waiting+up waiting+up")

	// The time for which n1 was off does not count against its server.
	f.leave("n1")
	f.server.ServersCounted(2)
	f.pass(5 * time.Minute)
	f.join("n1")
	f.server.ServersCounted(2)
	f.pass(20 * time.Second)
	f.want("", "done+up waiting+up waiting+up")
	f.pass(2 * time.Minute)
	f.want("", "done+up skipped+up skipped+up")
}

func TestAHeadWaitsAfterItsCommandForAnotherThatHasFailed(t *testing.T) {
	f := newFleet(t, threeHeads)
	f.server.ServersCounted(3)
	f.reboot(api.RebootOptions{Command: "upgrade"})
	f.want("n1 reboot upgrade", "updating waiting+up waiting+up")
	f.server.ServersCounted(2)
	f.server.RebootAnswered("n1", link.RebootOutcome{ID: f.server.Reboot.Order(f.server.Host("n1").Reboot, f.boot("n1")).ID})
	f.pass(time.Minute)
	f.want("", "updating waiting+up waiting+up")
	f.server.ServersCounted(3)
	f.pass(time.Second)
	f.want("n1 reboot", "rebooting waiting+up waiting+up")
}

func TestARestoredServerDoesNotGoOnWithAReboot(t *testing.T) {
	f := newFleet(t, unchanged)
	f.reboot(api.RebootOptions{})
	backup := maps.Clone(f.disk)
	f.leave(f.nodes...)
	f.restore(backup, f.now)
	f.join(f.nodes...)
	f.want("n1 reboot", "done+up waiting+up waiting+up")
	if f.server.ResumeReboot(rootOnHead) == nil {
		t.Error("it can be resumed")
	}
}

func savingPower(c *spec.Spec) {
	c.Power = &spec.Power{Off: spec.Hook{Script: "off", Timeout: 60}, On: spec.Hook{Script: "on", Timeout: 60}, IdleTime: 600, WakeTime: 60, Spare: 1}
}

// newSleepyFleet has n2 and n3 asleep.
func newSleepyFleet(t *testing.T) *fleet {
	f := newFleet(t, savingPower)
	f.pass(599 * time.Second)
	f.want("", "up up up")
	f.pass(time.Second)
	f.want("n2 off, n3 off", "up stopping stopping")
	f.endScripts("")
	f.leave("n2", "n3")
	f.pass(time.Minute)
	f.want("", "up asleep asleep")
	return f
}

func TestAnotherNodeIsWokenForOneThatDoesNotReturn(t *testing.T) {
	f := newSleepyFleet(t)
	f.must(f.server.MarkNode(rootOnHead, "n1", api.NodeMarks{Offline: new(true)})) // a spare is needed
	f.pass(time.Minute)
	f.want("n2 on", "offline waking asleep")
	f.restart()
	f.join("n1")
	f.pass(125 * time.Second)
	f.want("n2 on, n3 on", "offline lost waking")
	f.join("n3")
	f.want("", "offline lost up")
	f.join("n2")
	f.want("", "offline up up")
	if trouble := f.server.Host("n2").Trouble(); trouble != "" {
		t.Errorf("it still has the note %q", trouble)
	}
}

func TestANodeThatStaysOnGetsJobsAgain(t *testing.T) {
	f := newFleet(t, savingPower)
	f.pass(600 * time.Second)
	f.endScripts("no route to the BMC")
	f.pass(downAfter)
	f.want("n2 off, n3 off", "up stopping stopping")
	f.pass(downAfter)
	f.want("n1 off", "stopping up up")
	if trouble := f.server.Host("n2").Trouble(); trouble != "power.off failed: no route to the BMC" {
		t.Errorf("its note is %q", trouble)
	}
}

func TestSleepingNodesAreWokenWhenTheyAreNeededForMoreThanJobs(t *testing.T) {
	t.Run("power saving is taken out of the files", func(t *testing.T) {
		f := newSleepyFleet(t)
		f.configure(unchanged)
		f.effects = nil
		f.restart()
		f.turn()
		f.pass(time.Minute)
		f.want("n2 on, n3 on", " waking waking")
	})
	t.Run("a restored server waits for their reports", func(t *testing.T) {
		f := newSleepyFleet(t)
		f.restore(maps.Clone(f.disk), f.now)
		f.join("n1")
		f.want("n2 on, n3 on", "up waking waking")
	})
	t.Run("they have been missing from a half-saved file", func(t *testing.T) {
		f := newSleepyFleet(t)
		f.configure(func(c *spec.Spec) { c.Nodes = map[string]spec.Node{"n1": {NP: 2}} })
		f.configure(unchanged)
		f.want("n2 on, n3 on", "up waking waking")
	})
	t.Run("it is their turn to reboot", func(t *testing.T) {
		f := newSleepyFleet(t)
		f.must(f.server.StartReboot(rootOnHead, &api.NewReboot{Nodes: []string{"n2", "n3"}}))
		f.want("n2 on", "up wakingdraining asleepwaiting")
		f.join("n2")
		f.want("n2 reboot", "up rebooting asleepwaiting")
	})
}
