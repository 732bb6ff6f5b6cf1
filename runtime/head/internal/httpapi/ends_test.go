package httpapi_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
)

func TestOneRequestWaitsForManyJobs(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	alice := r.As("alice", "login")
	for _, indices := range []idset.Set{{}, {}, idset.Range(1, 5000)} {
		s := headtest.Submission()
		s.Hold, s.Indices = true, indices
		_, err := alice.Submit(t.Context(), s)
		headtest.Must(t, err)
	}
	// await deletes jobs while one request waits.
	await := func(q api.EndQuery, doomed ...string) (ended []string) {
		t.Helper()
		deleted := make(chan error, len(doomed))
		go func() {
			for _, id := range doomed {
				deleted <- alice.Delete(t.Context(), id, api.Deletion{})
			}
		}()
		ends, err := alice.AwaitEnds(t.Context(), q)
		headtest.Must(t, err)
		for range doomed {
			headtest.Must(t, <-deleted)
		}
		for _, end := range ends.Jobs {
			ended = append(ended, end.ID)
		}
		return ended
	}
	all := []string{"0", "1"}
	for index := 1; index <= 5000; index++ {
		all = append(all, "2["+strconv.Itoa(index)+"]")
	}
	if got := await(api.EndQuery{IDs: all}); got != nil {
		t.Errorf("held jobs have ended: %v", got)
	}
	if got := await(api.EndQuery{IDs: all, Wait: 30}, "1"); !slices.Equal(got, []string{"1"}) {
		t.Errorf("the first to end: %v", got)
	}
	if got := await(api.EndQuery{IDs: all[2:], Wait: 30}, "2[7]"); !slices.Equal(got, []string{"2[7]"}) {
		t.Errorf("the first element to end: %v", got)
	}

	ends, err := r.As("bob", "login").AwaitEnds(t.Context(), api.EndQuery{IDs: []string{"0", "99", "x"}, All: true, Wait: 30})
	headtest.Must(t, err)
	for i, code := range []api.Code{api.Unauthorized, api.UnknownJob, api.InvalidRequest} {
		if refusal := ends.Jobs[i].Refusal; refusal == nil || refusal.Code != code {
			t.Errorf("bob waits for %s: %v", ends.Jobs[i].ID, refusal)
		}
	}

	if got := await(api.EndQuery{IDs: all, All: true, Wait: 30}, "0", "2[]"); !slices.Equal(got, all) {
		t.Errorf("%d of %d jobs have ended", len(got), len(all))
	}
	_, err = alice.AwaitEnds(t.Context(), api.EndQuery{IDs: make([]string, api.MaxAwaited+1)})
	if !headtest.RefusedWith(err, api.InvalidRequest) {
		t.Errorf("too many ids: %v", err)
	}
}
