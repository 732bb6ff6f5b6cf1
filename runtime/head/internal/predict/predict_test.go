package predict

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"
)

func TestLength(t *testing.T) {
	usual, other := Request{4, 1000}, Request{1, 60}
	h := History{{Request: other, Worked: 5}, {Request: usual, Worked: 300}, {Request: usual, Worked: 320}, {Request: usual, Worked: 900}}
	for _, c := range []struct {
		name         string
		history      History
		worked, want int64
	}{
		{"alike jobs count most", h, 0, 320},
		{"shorter runs no longer count", h, 400, 900},
		{"no run was that long", h, 900, 0},
		{"a job that was cut off takes its walltime", History{{Request: other, Worked: 61}}, 0, 1000},
		{"another walltime is scaled", History{{Request: Request{4, 8000}, Worked: 4000}}, 0, 500},
		{"a job without a walltime says nothing", History{{Request: Request{4, 1 << 40}, Worked: 50}}, 0, 0},
		{"a job with other processors counts less", History{{Request: Request{1, 1000}, Worked: 900}, {Request: usual, Worked: 300}, {Request: usual, Worked: 300}}, 0, 300},
		{"no history", nil, 0, 0},
	} {
		if got, known := c.history.Length(usual, c.worked); got != c.want || known != (c.want > 0) {
			t.Errorf("%s: got %d, %v, want %d", c.name, got, known, c.want)
		}
	}
}

func TestAHistoryIsBoundedAndNeverChanges(t *testing.T) {
	var h History
	for i := range int64(3 * Depth) {
		old := h
		h = h.With(Run{Worked: i})
		if len(h) > Depth || h[0].Worked != i || i > 0 && old[0].Worked != i-1 {
			t.Fatalf("after run %d the history is %v, and the one before it %v", i, h, old)
		}
	}
}

func TestARecordOfFormat1Opens(t *testing.T) {
	var h History
	err := json.Unmarshal([]byte(`[{"procs":2,"walltime":600,"worked":30}]`), &h)
	if err != nil || len(h) != 1 || h[0] != (Run{Request: Request{2, 600}, Worked: 30}) {
		t.Errorf("got %v, %v", h, err)
	}
}

func TestTheMeansOfARangeBoundThoseWithinIt(t *testing.T) {
	request := rapid.Custom(func(t *rapid.T) Request {
		return Request{rapid.IntRange(1, 3).Draw(t, "procs"), 100 * rapid.Int64Range(1, 3).Draw(t, "walltime")}
	})
	rapid.Check(t, func(t *rapid.T) {
		var h History
		for _, past := range rapid.SliceOf(request).Draw(t, "past") {
			h = h.With(Run{Request: past, Worked: rapid.Int64Range(0, past.Walltime).Draw(t, "worked")})
		}
		a, b := request.Draw(t, "a"), request.Draw(t, "b")
		least := Request{min(a.Procs, b.Procs), min(a.Walltime, b.Walltime)}
		most := Request{max(a.Procs, b.Procs), max(a.Walltime, b.Walltime)}
		bound, exact := h.Means(least, most, float64(least.Walltime)), h.Means(a, a, float64(a.Walltime))
		if bound.Harmonic > exact.Harmonic*(1+1e-9) || bound.Arithmetic > exact.Arithmetic*(1+1e-9) {
			t.Fatalf("the bounds are %+v, above %+v", bound, exact)
		}
	})
}
