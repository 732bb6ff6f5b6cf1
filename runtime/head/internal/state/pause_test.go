package state

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestSilenceCountsOnlyWhileTheServerListens(t *testing.T) {
	r := newCrashRig(t, api.Submission{Options: job.Options{NoRerun: new(true)}})
	r.server.Disconnect("n1")
	paused := r.now
	for _, pause := range []time.Duration{time.Hour, -time.Minute, time.Minute} {
		paused = paused.Add(pause)
		r.server.Advance(paused)
	}
	now := paused
	for len(r.active()) > 0 && now.Sub(paused) < time.Hour {
		r.finish()
		now = r.server.Due()
		r.server.Advance(now)
	}
	// Each of the two pauses counts for a second.
	if got, want := now.Sub(paused), downAfter+lostAfter-2*time.Second; got != want {
		t.Errorf("the job was given up %s after the pauses, want %s", got, want)
	}
	if comment := wording.Comment(r.server.Job(r.id).Remarks); !strings.Contains(comment, "silent for 1m20s") || !strings.Contains(comment, "qcat 0.sim") {
		t.Errorf("its comment is %q", comment)
	}
}

func TestRequestRepeatedAcrossAPauseHasEffectOnce(t *testing.T) {
	w, alice := newWorld(), user("alice", access.User)
	alice.Request = "key"
	for range 2 {
		id, err := w.server.Submit(alice, alice.User, &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/"}, nil)
		if err != nil || id != job.NewID(0) {
			t.Fatalf("submitted %s: %v", id, err)
		}
		w.finish()
		w.now = w.now.Add(2 * rememberFor)
		w.server.Advance(w.now)
	}
	w.listen(2 * rememberFor)
	if n := len(w.server.requests.receipts); n != 0 {
		t.Errorf("%d requests are remembered for good", n)
	}
}
