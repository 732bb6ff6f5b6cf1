package httpapi_test

import (
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestPastJobsAreShownToThoseWhomQstatShowsThem(t *testing.T) {
	config := headtest.Spec()
	config.Accounts = map[string]spec.Account{"science": {Coordinators: []string{"carol"}}, "chem": {Parent: "science"}, "arts": {}}
	r := headtest.New(t, config)
	for _, submitted := range [][2]string{{"alice", "chem"}, {"alice", "arts"}, {"bob", "arts"}} {
		s := headtest.Submission()
		s.Account, s.Indices = submitted[1], idset.Range(1, 3)
		_, err := r.As(submitted[0], "login").Submit(t.Context(), s)
		headtest.Must(t, err)
	}
	headtest.Must(t, headtest.Ask(r.Root, "POST", "/v1/jobs/all/delete", ""))

	list := func(c *api.Client, q api.PastQuery) (ids []string) {
		q.Limit, q.Records = 1, true
		for {
			page, err := c.PastJobs(t.Context(), q)
			headtest.Must(t, err)
			for _, j := range page.Jobs {
				ids = append(ids, j.Record.ID.String())
			}
			if page.Next == nil {
				return ids
			}
			q.After = page.Next
		}
	}
	for user, want := range map[string][]string{"alice": {"1[]", "0[]"}, "bob": {"2[]"}, "carol": {"0[]"}, "otto": {"2[]", "1[]", "0[]"}} {
		c := r.As(user, "admin")
		if got := list(c, api.PastQuery{}); !slices.Equal(got, want) {
			t.Errorf("%s sees %v", user, got)
		}
		seesFirst := slices.Contains(want, "0[]")
		if got := list(c, api.PastQuery{Owners: []string{"alice"}, Accounts: []string{"science"}}); (len(got) == 1) != seesFirst {
			t.Errorf("%s sees %v of alice's in science", user, got)
		}
		if _, err := c.Review(t.Context(), "0[]"); (err == nil) != seesFirst {
			t.Errorf("%s's review: %v", user, err)
		}
	}

	// A rerun is a submission in the owner's name.
	deleted := api.Resubmission{Outcomes: []api.JobOutcome{api.Deleted}}
	for user, may := range map[string]bool{"alice": true, "bob": false, "carol": false, "otto": false} {
		again, err := r.As(user, "admin").Resubmit(t.Context(), "0[]", deleted)
		if may && (err != nil || again.Indices.String() != "1-3") || !may && !headtest.RefusedWith(err, api.Unauthorized) {
			t.Errorf("%s runs %v again: %v", user, again.Indices, err)
		}
	}
}
