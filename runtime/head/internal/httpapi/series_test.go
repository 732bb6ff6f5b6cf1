package httpapi_test

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/series"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestSeriesIsForThoseWhoSeeTheJobAndIsStoredWithItsEnd(t *testing.T) {
	r, n1 := headtest.NewBusy(t)
	var recorder series.Recorder
	recorder.Add(0, time.Minute, series.Sample{CPU: new(0.5), Mem: new(int64(1 << 30))})
	end := link.Progress{
		Key: link.Key{Job: job.NewID(0), Attempt: 1}, Stage: job.Exited,
		Result: &job.Result{Cause: job.ScriptEnded}, Series: recorder.Series().Encode(),
	}
	headtest.Must(t, link.Send(n1, link.Report{Progress: []link.Progress{end}}))
	if kept := r.Order(n1, func(o link.Order) bool { return o.Forget != nil }).Keep; kept.Attempt.Recording != nil || r.Job("0").Attempt.Recording != nil {
		t.Error("the series goes to the node or into listings")
	}
	r.Stop()
	headtest.Must(t, r.Start(headtest.Spec()))

	s, err := r.As("alice", "login").Series(t.Context(), "0")
	headtest.Must(t, err)
	last := api.SeriesPoint{From: 55, To: 60, Nodes: 1, Procs: api.AtWork{Mean: 0.5, Peak: 0.5}, Mem: 1 << 30}
	if len(s.Attempts) != 1 || len(s.Attempts[0].Points) != 12 || s.Attempts[0].Points[11] != last || s.Attempts[0].Procs != 1 {
		t.Errorf("the series is %+v", s)
	}
	if s, err := r.As("bob", "login").Series(t.Context(), "2"); err != nil || len(s.Attempts) > 0 {
		t.Errorf("a waiting job has %+v, %v", s, err)
	}
	if _, err := r.As("bob", "login").Series(t.Context(), "0"); !headtest.RefusedWith(err, api.Unauthorized) {
		t.Errorf("another user: %v", err)
	}
	if _, err := r.Root.Series(t.Context(), "99"); !headtest.RefusedWith(err, api.UnknownJob) {
		t.Errorf("no such job: %v", err)
	}
}
