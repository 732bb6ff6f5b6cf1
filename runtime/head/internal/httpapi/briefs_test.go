package httpapi_test

import (
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestBriefsKeepTheirOrderAndTraitsAcrossPages(t *testing.T) {
	const records = 1500
	r, ctx := headtest.New(t, headtest.Spec()), t.Context()
	sub := headtest.Submission()
	sub.Hold = true
	sub.Indices = idset.Range(1, 1_000_000)
	for _, owner := range []string{"alice", "bob"} {
		_, err := r.As(owner, "login").Submit(ctx, sub)
		headtest.Must(t, err)
	}
	headtest.Must(t, r.Root.Alter(ctx, "0[]", api.Alteration{Options: job.Options{Name: "new"}, Indices: idset.Range(1, records)}))
	for id, count := range map[string]int{"": records + 2, "0": records + 1, "0[7]": 1, "0[9999]": 1, "1[]": 1} {
		var briefs []*api.JobBrief
		headtest.Must(t, r.Root.EachBrief(ctx, api.JobQuery{ID: id}, func(l api.Listed[api.JobBrief]) { briefs = append(briefs, l.Job) }))
		if len(briefs) != count {
			t.Errorf("%q has %d briefs, want %d", id, len(briefs), count)
		}
		for _, b := range briefs {
			if b.Owner != []string{"alice", "bob"}[b.ID.Number()] || b.Wait.Rule != job.RuleHeld {
				t.Fatalf("%s has %+v", b.ID, b.Traits)
			}
		}
	}
}

func TestAnOwnersRequeueLosesItsPlace(t *testing.T) {
	r, _ := headtest.NewBusy(t)
	headtest.Must(t, r.As("alice", "login").Requeue(t.Context(), "0", api.Requeuing{Hold: true}))
	j := r.Job("0")
	if j.Holds != job.UserHold || j.Attempt.Stop == nil && j.Phase != job.Waiting || !j.Queued.Equal(j.Attempt.Started) {
		t.Errorf("it has holds %s, was queued at %s, and its attempt is %+v", j.Holds, j.Queued, j.Attempt)
	}
}
