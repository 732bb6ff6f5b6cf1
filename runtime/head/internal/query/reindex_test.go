package query

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// midReload is a view whose last pass is of the configuration before. Since that, n3 and the job with the
// reserved start have gone, and there are jobs for a new node and for a new queue.
func midReload(t *testing.T) (c *cluster, v *state.View, newcomers []job.ID) {
	c = newCluster(t)
	before := config()
	before.Nodes = map[string]spec.Node{"n[1-3]": {NP: 2}}
	before.Reservations = map[string]spec.Reservation{"spare": {Reserved: spec.Reserved{Hosts: []string{"n3"}}}}
	c.machine.Revise(api.Source{}, state.Overlay{InForce: before})
	c.submit(wholeClusterForAnHour)
	reserved := c.submit(wholeClusterForAnHour)
	for range 2100 { // more than a batch enters
		c.submitUnseen(`{"hold": true}`)
	}
	c.view()

	after := config()
	after.Server.KeepCompleted = 0
	after.Nodes["n4"] = spec.Node{NP: 2}
	after.Queues["new"] = spec.Queue{Enabled: true, Started: true}
	c.machine.Revise(api.Source{}, state.Overlay{InForce: after})
	c.machine.Connect("n4", link.Hello{})
	c.machine.Beat("n4", link.Beat{})
	c.must(c.machine.Delete(operator, reserved, api.Deletion{}))
	c.now = c.now.Add(time.Second)
	c.machine.Advance(c.now)
	for _, submission := range []string{`{"resources": {"nodes": "n4"}}`, `{"queue": "new"}`, `{"indices": "1-3"}`} {
		newcomers = append(newcomers, c.submitUnseen(submission))
	}
	v = c.view()
	if !v.Reindexing || v.Job(reserved) != nil || v.Host("n3") != nil {
		t.Fatal("the view is not the one that is to be tested")
	}
	return c, v, newcomers
}

func TestReadersAreAnsweredDuringAReload(t *testing.T) {
	c, v, newcomers := midReload(t)
	t.Run("why and when", func(t *testing.T) {
		for _, id := range append(newcomers, newcomers[2].Element(2)) {
			o, err := Outlook(v, operator, id, c.now)
			if err != nil {
				t.Fatal(err)
			}
			if o.Reason.Blocks() || o.Estimate.Basis == withoutEnd {
				t.Errorf("job %s waits because %q, and starts %q", id, o.Why, o.Estimate.Basis)
			}
			if trial := Trial(v, v.Job(id), c.now); trial.Basis == withoutEnd {
				t.Errorf("a job like %s is told that %s", id, trial.Basis)
			}
			brief := new(Briefer).Brief(v, v.Job(id), c.now, true)
			if (job.Reason{Rule: brief.Traits.Wait.Rule}).Blocks() {
				t.Errorf("job %s is listed under the rule %q", id, brief.Wait.Rule)
			}
		}
		if s := Summarize(v, c.now); s.All.Eligible != 5 {
			t.Errorf("%d jobs are eligible, want 5", s.All.Eligible)
		}
		if s := Schedule(v, operator, c.now, api.ScheduleQuery{NoBlocked: true, Factors: true}); len(s.Idle) != len(newcomers) {
			t.Errorf("%d jobs are idle, want %d", len(s.Idle), len(newcomers))
		}
	})
	t.Run("reservations", func(t *testing.T) {
		for _, r := range Reservations(v, operator, c.now).Reservations {
			if r.Kind == api.ReservedByJob || r.Kind == api.ReservedStanding && len(r.Nodes) > 0 {
				t.Errorf("%+v has what has gone", r)
			}
		}
	})
}
