package sessions_test

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestANodeSpeaksOnlyForItsOwnAttempts(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	n2, key := r.Session("n2"), link.Key{Job: job.NewID(0), Attempt: 1}
	headtest.Must(t, link.Send(n2, link.Report{Progress: []link.Progress{{Key: key, Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}}}}))
	if o := r.Order(n2, func(o link.Order) bool { return o.Forget != nil }); o.Keep != nil || r.Job("0").State != job.StateRunning {
		t.Errorf("n2 ended n1's job, or learnt of it: %+v", o)
	}
	for host, files := range map[string]link.Files{
		"n2": {Key: key, Host: "login"},
		"n1": {Key: key, Host: "admin"}, // which the job does not name
	} {
		_, err := r.Greet(r.Key(host), link.Greeting{Version: link.Version, Stream: &link.Stream{Files: &files}})
		if !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("%s asking for files on %s gave %v", host, files.Host, err)
		}
	}
}
