package query

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestHiddenJobsStayHidden(t *testing.T) {
	c := newCluster(t)
	id := c.submit(`{}`)
	v := c.view()
	for name, want := range map[string]int{"alice": 1, "bob": 0} {
		_, err := Outlook(v, user(name), id, c.now)
		listed := len(Schedule(v, user(name), c.now, api.ScheduleQuery{}).Active)
		reserved := len(Reservations(v, user(name), c.now).Reservations)
		usage := slices.ContainsFunc(Usage(v, user(name), c.now).Subjects, func(s api.Subject) bool { return s.Name == "alice" })
		totals := Schedule(v, user(name), c.now, api.ScheduleQuery{User: "alice", Totals: true}).Totals
		if totals.Active != want {
			t.Errorf("%s counts %d jobs of alice", name, totals.Active)
		}
		if listed != want || reserved != want || (err == nil) != (want == 1) || usage != (want == 1) {
			t.Errorf("%s sees %d jobs and %d reservations; usage: %t; outlook: %v", name, listed, reserved, usage, err)
		}
	}
}

func TestAGroupsUsageIsHiddenFromOutsiders(t *testing.T) {
	c := newCluster(t)
	c.submit(`{}`)
	outsider := user("carol")
	outsider.Groups[0].Name = "guests"
	seesStaff := func(caller access.Caller) bool {
		return slices.ContainsFunc(Usage(c.view(), caller, c.now).Subjects, func(s api.Subject) bool { return s.Kind == "group" && s.Name == "staff" })
	}
	if seesStaff(outsider) || !seesStaff(user("bob")) || !seesStaff(operator) {
		t.Errorf("seen by an outsider: %t, a member: %t, an operator: %t", seesStaff(outsider), seesStaff(user("bob")), seesStaff(operator))
	}
	open := config()
	open.Server.QueryOtherJobs = true
	c.machine.Revise(api.Source{}, state.Overlay{InForce: open})
	if !seesStaff(outsider) {
		t.Error("with queryOtherJobs, the group is still hidden")
	}
}

// A listing is written a page at a time, and each page goes on after the last id of the one before.
func TestAListingGoesOnFromAnyID(t *testing.T) {
	c := newCluster(t)
	c.submit(`{}`)
	c.submit(`{"indices": "1-4", "slotLimit": 2}`)
	c.submit(`{"hold": true}`)
	v := c.view()
	want := []string{"0 R", "1[1] R", "1[2] R", "1[3] H", "1[4] H", "2 H"}
	after := BeforeAllJobs
	for len(want) > 0 {
		var got []string
		var ids []job.ID
		for j := range Jobs(v, api.JobQuery{Elements: true}, nil, after, c.now) {
			got = append(got, fmt.Sprint(j.ID, " ", j.State(c.now)))
			ids = append(ids, j.ID)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("after %s: %q, want %q", after, got, want)
		}
		after, want = ids[0], want[1:]
	}
}

func TestCountsAndTheSummaryTakeAnArrayForItsElements(t *testing.T) {
	c := newCluster(t)
	c.submit(`{"indices": "1-1000"}`)
	c.submit(`{"queue": "long", "hold": true}`)
	v := c.view()
	all, byQueue := v.Counts.ByState(c.now)
	if all.Running != 4 || all.Queued != 996 || all.Held != 1 || byQueue["long"].Held != 1 {
		t.Errorf("in all %+v, and by queue %+v", all, byQueue)
	}
	s := Summarize(v, c.now)
	if s.All.Active != 4 || s.All.Eligible != 996 || s.All.Blocked != 1 || s.All.Procs != (Stock{Active: 4}) || s.Waiting[job.RuleHeld] != 1 {
		t.Errorf("the summary has %+v, waiting for %v", s.All, s.Waiting)
	}
}

func TestAWaitingJobSaysWhyAndUntilWhen(t *testing.T) {
	c := newCluster(t)
	running := c.submit(wholeClusterForAnHour)
	next := c.submit(wholeClusterForAnHour)
	dependent := c.submit(`{"depends": [{"type": "afterok", "on": "1"}]}`)
	held := c.submit(`{"hold": true}`)
	v := c.view()
	for id, want := range map[job.ID]struct {
		rule  job.Rule
		state string
		start time.Time
	}{
		next:      {job.RuleBusy, "Idle", c.now.Add(time.Hour)},
		dependent: {job.RuleDependency, "Hold", c.now.Add(2 * time.Hour)},
		held:      {job.RuleHeld, "Hold", time.Time{}},
	} {
		o, err := Outlook(v, operator, id, c.now)
		c.must(err)
		if o.Reason.Rule != want.rule || o.State != want.state || !o.Estimate.Start.Equal(want.start) {
			t.Errorf("job %s is %s for %q until %s, want %v", id, o.State, o.Reason.Rule, o.Estimate.Start, want)
		}
		if got := Job(v, v.Job(id), c.now).Comment; got != "Not Running: "+o.Why {
			t.Errorf("job %s has the comment %q", id, got)
		}
	}
	if got := Job(v, v.Job(running), c.now).Comment; strings.HasPrefix(got, "Not Running") {
		t.Errorf("a running job has the comment %q", got)
	}
	if got := Job(v, v.Job(next), c.now).Dependents; !slices.Equal(got, []job.Dependency{{Type: job.BeforeOK, On: dependent}}) {
		t.Errorf("the dependents are %v", got)
	}
}

func TestAViewDoesNotFollowTheState(t *testing.T) {
	c := newCluster(t)
	c.submit(wholeClusterForAnHour)
	waiting := c.submit(`{"depends": [{"type": "afterany", "on": "0"}]}`)
	v := c.view()
	c.must(c.machine.Delete(operator, waiting, api.Deletion{}))
	c.view()
	if j := Job(v, v.Job(waiting), c.now); j.State != job.StateHeld || len(j.Depends) != 1 {
		t.Errorf("the earlier view has state %s and dependencies %v", j.State, j.Depends)
	}
}

func TestANewReservationNamesWhatIsInItsWay(t *testing.T) {
	c := newCluster(t)
	c.submit(wholeClusterForAnHour)
	var answer api.Reserved
	for range 2 {
		ask := &api.NewReservation{End: c.now.Add(time.Hour)}
		ask.Hosts = []string{"n2"}
		made, err := c.machine.Reserve(operator, ask)
		c.must(err)
		answer = Reserved(c.view(), made)
	}
	nodes := answer.Reservation.Nodes
	if len(nodes) != 1 || nodes[0].Node != "n2" || nodes[0].Procs != 2 {
		t.Errorf("it has %v", nodes)
	}
	if len(answer.Jobs) != 1 || answer.Jobs[0].ID != "0" || !slices.Equal(answer.Reservations, []string{"SYSTEM.0"}) {
		t.Errorf("in its way are %v and %v", answer.Jobs, answer.Reservations)
	}
}

func TestImpactOfRemovingANodeAndAQueue(t *testing.T) {
	c := newCluster(t)
	c.submit(wholeClusterForAnHour)
	c.submit(wholeClusterForAnHour)
	c.submit(`{"queue": "long"}`)
	c.submit(`{}`)
	next := config()
	next.Nodes = map[string]spec.Node{"n1": {NP: 2}}
	delete(next.Queues, "long")
	stranded, draining, err := Impact(c.view(), next, c.now)
	c.must(err)
	if len(stranded) != 1 || stranded[0].ID != "1.lab" {
		t.Errorf("stranded: %v", stranded)
	}
	want := []api.AffectedJob{
		{ID: "0.lab", User: "alice", Reason: "runs on n2, which is removed"},
		{ID: "2.lab", User: "alice", Reason: "is in queue long, which is removed"},
	}
	if !slices.Equal(draining, want) {
		t.Errorf("draining: %v", draining)
	}
}

func TestANodeSpeaksOnlyForUsersWithAJobOnIt(t *testing.T) {
	c := newCluster(t)
	c.submit(`{"resources": {"nodes": "n1"}}`)
	v := c.view()
	for who, want := range map[string]bool{"alice@n1": true, "bob@n1": false, "alice@n2": false, "bob@login": true, "bob@head": true, "bob@other": false} {
		name, host, _ := strings.Cut(who, "@")
		if _, err := Identify(v, user(name).User, host); (err == nil) != want {
			t.Errorf("%s: %v", who, err)
		}
	}
}

func TestADeletedElementKeepsItsOwnEnd(t *testing.T) {
	c := newCluster(t)
	id := c.submit(`{"indices": "1-9"}`)
	first := c.now
	c.must(c.machine.Delete(user("alice"), id.Element(8), api.Deletion{}))
	c.now = c.now.Add(time.Minute)
	c.machine.Advance(c.now)
	c.must(c.machine.Delete(operator, id, api.Deletion{}))
	v := c.view()
	for index, want := range map[int]job.Event{8: {Time: first, By: "alice@head"}, 9: {Time: c.now, By: "otto@head"}} {
		e := v.Job(id.Element(index))
		if !e.Ended.Equal(want.Time) || e.Remarks[0].By != want.By || e.Events[len(e.Events)-1].By != want.By {
			t.Errorf("element %d ended at %v with %+v, want %v by %s", index, e.Ended, e.Remarks, want.Time, want.By)
		}
	}
}
