package idset

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "3": "3", "1-3": "1-3", "5-7,1,3": "1,3,5-7", "1,2,3,2": "1-3", "1-5,3-9,10": "1-10", " 1, 007": "1,7", "0-999999999": "0-999999999",
	} {
		if s, err := Parse(text); err != nil || s.String() != want {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, s, err, want)
		}
	}
	for text, cause := range map[string]string{
		"5-1": "backwards", "1-9:2": "not a number", "-1": "not a number", "1,": "not a number", "1-2-3": "not a number",
		"1000000000": "999999999", strings.Repeat("1,", MaxRanges) + "1": "more than 50000 ranges",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Parse(%.20q): %v, want %q", text, err, cause)
		}
	}
}

func TestOperationsAgreeWithPlainLists(t *testing.T) {
	const universe = 24
	random := rand.New(rand.NewPCG(1, 2))
	members := func(keep func(int) bool) (ids []int) {
		for id := range universe {
			if keep(id) {
				ids = append(ids, id)
			}
		}
		return ids
	}
	for range 2000 {
		a, b := members(func(int) bool { return random.IntN(3) > 0 }), members(func(int) bool { return random.IntN(2) > 0 })
		x, y, n := Of(a...), Of(b...), random.IntN(universe)
		check := func(what string, got Set, want []int) {
			if !slices.Equal(slices.Collect(got.All()), want) || !slices.Equal(members(got.Has), want) ||
				got.Len() != len(want) || got.String() != Of(want...).String() {
				t.Fatalf("%s of %v and %v (%d) is %v, want %v", what, x, y, n, got, want)
			}
		}
		check("union", x.Union(y), members(func(id int) bool { return slices.Contains(a, id) || slices.Contains(b, id) }))
		check("union of three", Union(x, Set{}, y), members(x.Union(y).Has))
		if got, want := x.CountBelow(n), len(members(func(id int) bool { return id < n && x.Has(id) })); got != want {
			t.Fatalf("%v has %d below %d, want %d", x, got, n, want)
		}
		check("intersection", x.Intersect(y), members(func(id int) bool { return slices.Contains(a, id) && slices.Contains(b, id) }))
		check("difference", x.Minus(y), members(func(id int) bool { return slices.Contains(a, id) && !slices.Contains(b, id) }))
		check("lowest", x.Lowest(n), a[:min(n, len(a))])
		check("the operand", x, a)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1,3,5-7", "0-999999999,4", "5-1", ",", "4294967296"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(s.String()); err != nil || !slices.Equal(again.spans, s.spans) || !s.Minus(again).IsZero() {
			t.Fatalf("%q reads as %v, and that as %v, %v", text, s, again, err)
		}
	})
}
