package state

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// withJobOfAlice is a cluster that hides users' jobs from each other, with one job waiting.
func withJobOfAlice(t *testing.T) (*world, job.ID) {
	w, alice := newWorld(), user("alice", access.User)
	id, err := w.server.Submit(alice, alice.User, &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	w.finish()
	return w, id
}

func TestOnlyOperatorsSteerTheScheduler(t *testing.T) {
	w, id := withJobOfAlice(t)
	s, owner := w.server, user("alice", access.User)
	_, reserve := s.Reserve(owner, &api.NewReservation{})
	for command, err := range map[string]error{
		"setres": reserve, "releaseres": s.Unreserve(owner, "SYSTEM.0"), "schedctl": s.Pause(owner, true),
		"setspri": s.Prioritize(owner, id, api.PriorityChange{Priority: 1}), "runjob": s.RunJob(owner, id, api.Override{}),
	} {
		if !refusal.Is(err, refusal.Unauthorized) {
			t.Errorf("%s by an ordinary user: %v", command, err)
		}
	}
}

func TestReservationIsMadeOnceAndExpires(t *testing.T) {
	w, _ := withJobOfAlice(t)
	operator := user("op", access.Operator)
	operator.Request = "key"
	for range 2 {
		if made, err := w.server.Reserve(operator, &api.NewReservation{End: w.now.Add(time.Hour)}); err != nil || made.Reservation.Name != "SYSTEM.0" {
			t.Fatalf("made %+v, %v", made, err)
		}
		w.finish()
		w.restart()
	}
	w.finish()
	w.server.Advance(w.now.Add(time.Hour))
	w.finish()
	if _, err := w.disk.Get(records.ReservationPrefix + "SYSTEM.0"); err == nil || len(w.server.policy.Reservations) > 0 {
		t.Error("the reservation has outlived its end")
	}
}

func TestNoElementIsLeftWithTheCountOfItsArray(t *testing.T) {
	r, operator := newWorkflowRig(t), user("op", access.Operator)
	array, other := r.submit(3, job.Dependency{Type: job.DependOn, Count: 1}), r.submit(0)
	changes := func() map[string]error {
		return map[string]error{
			"qorder":  r.Swap(r.alice, [2]job.ID{other, array.Element(1)}, [2][]string{}),
			"setspri": r.Prioritize(operator, array.Element(2), api.PriorityChange{Priority: 1}),
		}
	}
	for command, err := range changes() {
		if !refusal.Is(err, refusal.BadArray) {
			t.Errorf("%s while the array waits to be named: %v", command, err)
		}
	}
	r.submit(0, job.Dependency{Type: job.BeforeOK, On: array})
	for command, err := range changes() {
		if err != nil {
			t.Errorf("%s once it is named: %v", command, err)
		}
	}
	r.connect()
	r.runJobs(5)
	if !r.Job(array).Succeeded() {
		t.Errorf("the array has not run: %+v", r.Job(array).Array)
	}
}
