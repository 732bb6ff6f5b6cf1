package legacy_test

import (
	"encoding/json"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// These have the fields of the first release that stand for values. Its programs drop any others.
type releasedProgress struct {
	Result *releasedResult `json:"result,omitempty"`
	Events []struct {
		Text string `json:"text"`
	} `json:"events,omitempty"`
}

type releasedJob struct {
	ExitStatus *int   `json:"exitStatus,omitempty"`
	Comment    string `json:"comment,omitempty"`
	Attempt    *struct {
		Result *releasedResult `json:"result"`
		Stop   struct {
			Reason string `json:"reason"`
		} `json:"stop"`
	} `json:"attempt,omitempty"`
}

type releasedResult struct {
	Cause  string `json:"cause"`
	Status int    `json:"status"`
}

func recode[T any](t *testing.T, from any) (to T) {
	t.Helper()
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, &to)
	}
	if err != nil {
		t.Fatal(err)
	}
	return to
}

func TestProgressPassesThroughAReleasedPeer(t *testing.T) {
	sent := link.Progress{
		Result: &job.Result{Cause: job.OverLimit, Exit: job.ExitOverWalltime.Exit()},
		Events: []job.Event{{Kind: job.EventScriptStarted, Number: 42}},
	}
	old := recode[releasedProgress](t, sent)
	if old.Result.Status != -11 || old.Events[0].Text != "started as session 42" {
		t.Fatalf("the peer reads %+v and %+v", old.Result, old.Events)
	}
	got := recode[link.Progress](t, old)
	if *got.Result != *sent.Result || got.Events[0] != (job.Event{Kind: job.EventText, Detail: "started as session 42"}) {
		t.Errorf("it hands on %+v and %+v", got.Result, got.Events)
	}
}

func TestAJobComesBackFromAReleasedLedger(t *testing.T) {
	deleted := job.Event{Kind: job.EventDeleted, By: "alice@head"}
	exit := job.Exit{Kind: job.ExitDeleted, Signal: job.SignalKill}
	kept := job.Job{
		Exit: &exit, Remarks: []job.Event{deleted},
		Attempt: &job.Attempt{Stop: &job.Stop{Why: &deleted}, Result: &job.Result{Cause: job.Stopped, Exit: exit}},
	}
	wording.Fill(&kept)
	j := recode[job.Job](t, recode[releasedJob](t, kept))
	legacy.Job(&j)
	if j.Exit == nil || j.Succeeded() || j.ExitStatus != nil || j.Comment != "" {
		t.Fatalf("the record is %+v", j)
	}
	wording.Fill(&j)
	const want = "Job deleted at request of alice@head"
	if *j.ExitStatus != 265 || j.Attempt.Result.Status != 265 || j.Comment != want || j.Attempt.Stop.Reason != want {
		t.Errorf("readers get status %d, %+v, %q and %+v", *j.ExitStatus, j.Attempt.Result, j.Comment, j.Attempt.Stop)
	}
}
