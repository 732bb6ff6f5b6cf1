package sharedmem

import (
	"slices"
	"testing"
)

const mb = 1 << 20

func TestOverdrawn(t *testing.T) {
	for _, c := range []struct {
		promised, stranded, counted int64
		want                        bool
	}{
		{640, 9, 0, false}, {640, 10, 20, true}, {300, 335, 340, false}, {300, 341, 350, true}, {0, 700, 640, false},
	} {
		r := Reading{Capacity: 640 * mb, Promised: c.promised * mb, Stranded: c.stranded * mb}
		if r.Counted() != c.counted*mb || r.Overdrawn() != c.want {
			t.Errorf("%+v: %d MB count, and overdrawn is %v", c, r.Counted()/mb, r.Overdrawn())
		}
	}
}

func TestGuardEndsOnlyWhatGoesOnGrowing(t *testing.T) {
	var g Guard
	jobs := []Job{{"limited", 300 * mb}, {"filling", 0}, {"creeping", 0}, {"holding", 0}}
	shared := map[string]int64{"holding": 300 * mb}
	for i, c := range []struct {
		stranded int64
		want     []string
	}{{270, nil}, {290, nil}, {310, nil}, {420, []string{"filling"}}, {440, []string{"filling", "creeping"}}, {100, nil}} {
		shared["limited"] += 20 * mb
		shared["filling"] += 20 * mb
		shared["creeping"] += mb * 2 / 3
		r := Reading{Capacity: 640 * mb, Promised: 300 * mb, Stranded: c.stranded * mb}
		if got := g.Offenders(r, jobs, func(name string) int64 { return shared[name] }); !slices.Equal(got, c.want) {
			t.Errorf("reading %d ends %v, want %v", i, got, c.want)
		}
	}
}
