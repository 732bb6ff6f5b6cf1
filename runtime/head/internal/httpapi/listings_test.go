package httpapi_test

import (
	"encoding/json"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestUnreadListingsBlockNothingAndStayWhole(t *testing.T) {
	const elements = 6000 // far more than a socket's buffers hold
	r, ctx := headtest.New(t, headtest.Spec()), t.Context()
	sub := headtest.Submission()
	sub.Hold, sub.Indices = true, idset.Range(1, elements)
	_, err := r.As("alice", "login").Submit(ctx, sub)
	headtest.Must(t, err)
	var unread []*api.Stream
	for range throttle.UserCalls + 4 {
		stream, err := api.Open[api.None](ctx, r.Root, "GET", "/v1/job-rows?elements=true", nil)
		headtest.Must(t, err)
		defer stream.Close()
		unread = append(unread, stream)
	}

	// Some get a record, so that the listings that go on in a newer view find the array changed.
	headtest.Must(t, headtest.Ask(r.Root, "POST", "/v1/jobs/0[]/alter", `{"name":"new","indices":"5000-5200"}`))
	headtest.Must(t, headtest.Ask(r.Root, "POST", "/v1/jobs/all/delete", "{}"))
	if j := r.Job("0[5200]"); j.State != job.StateComplete {
		t.Errorf("after qdel all, the last record is in state %s", j.State)
	}
	for n, stream := range unread {
		var l api.Listing[api.JobRow]
		headtest.Must(t, json.NewDecoder(stream).Decode(&l))
		if len(l.Jobs) != elements {
			t.Fatalf("listing %d has %d jobs", n, len(l.Jobs))
		}
		for i, j := range l.Jobs {
			if j.ID != job.NewID(0).Element(i+1) {
				t.Fatalf("listing %d has %s in place %d", n, j.ID, i)
			}
		}
	}
}
