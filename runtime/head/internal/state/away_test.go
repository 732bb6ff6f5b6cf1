package state

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recovery"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func withN3Away() *spec.Spec {
	config := modelCluster("n[1-2]")
	config.Nodes["n3"] = spec.Node{NP: 2, Away: "RMA 4411"}
	return config
}

func TestARestoreAwaitsANodeThatIsAwayOnlyUntilItCountsAsDown(t *testing.T) {
	for _, awayInBackup := range []bool{true, false} {
		w := newWorld()
		if awayInBackup {
			revise(w.server, withN3Away())
			w.finish()
		}
		w.restore(maps.Clone(w.disk), w.now)
		w.nodes = w.nodes[:2]
		w.connect()
		if !slices.Equal(w.server.Awaited(), []string{"n3"}) {
			t.Fatalf("at first it awaits %v", w.server.Awaited())
		}
		w.listen(downAfter + time.Second)
		w.finish()
		if !awayInBackup {
			revise(w.server, withN3Away())
			w.listen(time.Second)
			w.finish()
		}
		if len(w.server.Awaited()) > 0 {
			t.Fatalf("it still awaits %v", w.server.Awaited())
		}
		revise(w.server, modelCluster("n[1-3]"))
		w.finish()
		w.restart()
		if len(w.server.Awaited()) > 0 || w.server.RecallSince("n3").IsZero() {
			t.Errorf("once n3 is back it awaits %v, and asks it from %v", w.server.Awaited(), w.server.RecallSince("n3"))
		}
	}
}

func TestARebootPassesOverANodeThatIsAway(t *testing.T) {
	w, operator := newWorld(), user("op", access.Operator)
	w.connect()
	revise(w.server, withN3Away())
	if err := w.server.StartReboot(operator, &api.NewReboot{Nodes: []string{"n3"}}); err == nil {
		t.Error("n3 alone is accepted")
	}
	if err := w.server.StartReboot(operator, &api.NewReboot{Nodes: w.nodes}); err != nil {
		t.Fatal(err)
	}
	if got := namesOf(w.server.RebootHosts()); !slices.Equal(got, []string{"n1", "n2"}) {
		t.Errorf("the reboot has %v", got)
	}
}

func TestARestoreKeepsTheLaterJoinSecrets(t *testing.T) {
	w := newWorld()
	w.server.AddJoinSecret(records.JoinSecret{JoinSecret: api.JoinSecret{ID: "old"}})
	w.finish()
	backup := maps.Clone(w.disk)
	w.server.RevokeJoinSecret("old")
	w.server.AddJoinSecret(records.JoinSecret{JoinSecret: api.JoinSecret{ID: "new"}})
	w.finish()
	_, groups, err := recovery.Salvaged(backup, w.disk)
	if err != nil {
		t.Fatal(err)
	}
	backup.Apply(groups)
	if backup[records.JoinSecretPrefix+"old"] != nil || backup[records.JoinSecretPrefix+"new"] == nil {
		t.Error("the restore has the backup's secrets")
	}
}

func TestANodeThatGoesAwayInItsTurnHoldsUpNoReboot(t *testing.T) {
	w := newWorld()
	w.server.Connect("n3", link.Hello{Facts: api.Facts{Boot: "first"}})
	w.server.Beat("n3", link.Beat{})
	if err := w.server.StartReboot(user("op", access.Operator), &api.NewReboot{Nodes: []string{"n3"}}); err != nil {
		t.Fatal(err)
	}
	w.finish()
	if stage := w.server.Host("n3").Reboot.Stage; !stage.Out() {
		t.Fatalf("n3 is %q", stage)
	}
	revise(w.server, withN3Away())
	w.finish()
	if h := w.server.Host("n3"); w.server.Reboot.State != api.RebootFinished || h.Reboot.Stage != "" || h.Offline {
		t.Errorf("the reboot is %q, and n3 has %+v", w.server.Reboot.State, h.Marks)
	}
}

func TestANodeThatGoesAwayAsleepIsNotSwitchedAgain(t *testing.T) {
	w := newWorld()
	saving := func(config *spec.Spec) *spec.Spec {
		config.Power = &spec.Power{Nodes: []string{"n3"}, IdleTime: 1, WakeTime: 10}
		return config
	}
	revise(w.server, saving(modelCluster("n[1-3]")))
	w.connect()
	w.listen(3 * time.Second)
	w.finish()
	if state := w.server.Host("n3").Power.State; !state.Saving() {
		t.Fatalf("n3 is %q", state)
	}
	w.server.Disconnect("n3")
	revise(w.server, saving(withN3Away()))
	w.server.Switched(power.Switch{Node: "n3"}, "") // its script was still running
	w.listen(time.Minute)
	batch, _ := w.server.Finish()
	if h := w.server.Host("n3"); len(batch.Switches) > 0 || h.Power != (power.Status{}) {
		t.Errorf("n3 has %+v, and is switched by %v", h.Power, batch.Switches)
	}
}
