package state

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// crashRig is a cluster of three nodes with two slots each, whose words the test supplies.
type crashRig struct {
	*world
	t  *testing.T
	id job.ID
}

func newCrashRig(t *testing.T, sub api.Submission) crashRig {
	w, alice := newWorld(), user("alice", access.User)
	sub.Name, sub.WorkDir = "job", "/"
	id, err := w.server.Submit(alice, alice.User, &sub, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := crashRig{w, t, id}
	r.connect()
	return r
}

func (r crashRig) active() []*job.Job {
	return slices.DeleteFunc(slices.Collect(r.server.Jobs()), func(j *job.Job) bool { return j.Phase != job.Active })
}

// end ends the attempts one after another, a second from now.
func (r crashRig) end(cause job.Cause, jobs ...*job.Job) {
	r.now = r.now.Add(time.Second)
	r.server.Advance(r.now)
	for _, j := range jobs {
		r.server.Progress(j.Attempt.Parts[0].Node, link.Progress{Key: keyOf(j), Stage: job.Exited, Result: &job.Result{Cause: cause}})
		r.finish()
	}
}

// crashes loses whatever runs that is bad, until nothing runs, and returns how often.
func (r crashRig) crashes(bad func(*job.Job) bool) (n int) {
	for len(r.active()) > 0 && n < 100 {
		j := r.active()[0]
		if bad(j) {
			r.end(job.Lost, j)
			n++
		} else {
			r.end(job.ScriptEnded, j)
		}
	}
	return n
}

func (r crashRig) wantHeld(id job.ID, bad func(*job.Job) bool, crashes int, advice string) {
	r.t.Helper()
	n := r.crashes(bad)
	r.restart()
	r.connect()
	j := r.server.Job(id)
	if n != crashes || j.State(r.now) != job.StateHeld || !strings.Contains(wording.Comment(j.Remarks), advice) || len(r.active()) > 0 {
		r.t.Fatalf("after %d crashes %s is in state %s: %s", n, id, j.State(r.now), wording.Comment(j.Remarks))
	}
}

func (r crashRig) release(id job.ID) {
	r.t.Helper()
	if err := r.server.Release(user("alice", access.User), id, api.HoldChange{Holds: job.UserHold}); err != nil {
		r.t.Fatal(err)
	}
	if comment := wording.Comment(r.server.Job(id).Remarks); comment != "" {
		r.t.Errorf("a released job says %q", comment)
	}
	r.finish()
}

func everyJob(*job.Job) bool { return true }

func TestJobThatCrashesNodesIsHeld(t *testing.T) {
	r := newCrashRig(t, api.Submission{})
	r.end(job.Lost, r.active()...)
	r.restart()
	r.connect()
	r.wantHeld(r.id, everyJob, maxLosses-1, "qrls 0.sim")
	r.release(r.id)
	r.wantHeld(r.id, everyJob, maxLosses, "qrls 0.sim")
}

func TestOneBadElementIsHeldAlone(t *testing.T) {
	r := newCrashRig(t, api.Submission{Indices: idset.Range(1, 9), SlotLimit: new(1)})
	bad := r.id.Element(2)
	isBad := func(j *job.Job) bool { return j.ID == bad }
	r.wantHeld(bad, isBad, maxLosses, "qrls '0[2].sim'")
	if n := r.server.Job(r.id).Array.Succeeded; n != 8 {
		t.Errorf("%d of the other elements ran", n)
	}
	r.release(bad)
	r.wantHeld(bad, isBad, maxLosses, "qrls '0[2].sim'")
}

func TestBadArrayIsHeldWhole(t *testing.T) {
	for _, noRerun := range []bool{false, true} {
		r := newCrashRig(t, api.Submission{Options: job.Options{NoRerun: &noRerun}, Indices: idset.Range(1, 1000), SlotLimit: new(1)})
		r.wantHeld(r.id, everyJob, maxLosses+1, "qrls '0[].sim'")
		r.release(r.id)
		r.wantHeld(r.id, everyJob, maxLosses+1, "qrls '0[].sim'")
	}
}

func TestHealthyArrayOutlastsPowerCuts(t *testing.T) {
	r := newCrashRig(t, api.Submission{Indices: idset.Range(1, 1000)})
	for range 2 * maxLosses {
		r.end(job.Lost, r.active()...)
		for range endsThatClear/6 + 1 {
			r.end(job.ScriptEnded, r.active()...)
		}
	}
	if n := len(r.active()); n != 6 {
		t.Errorf("%d elements run: %s", n, wording.Comment(r.server.Job(r.id).Remarks))
	}
}
