package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomGroups(r *rand.Rand, keys int) []Group {
	key := func() string { return fmt.Sprintf("%04d", r.IntN(keys)) }
	groups := make([]Group, r.IntN(300))
	for i := range groups {
		for range 1 + r.IntN(1+r.IntN(20)) {
			op := Op{Key: key()}
			switch r.IntN(8) {
			case 0:
				op.End = op.Key[:3] + key()[3:]
			case 1:
			default:
				op.Value = fmt.Append(nil, r.Int())
			}
			groups[i] = append(groups[i], op)
		}
	}
	return groups
}

func TestPackedGroupsHaveTheSameEffectWithinEtcdsRules(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		groups := randomGroups(r, 1+r.IntN(2000))
		packed, err := pack(groups)
		must(t, err)
		want := Memory{}
		for n := range 100 {
			want[fmt.Sprintf("%04d", r.IntN(20*n+1))] = []byte("old")
		}
		got := maps.Clone(want)
		want.Apply(groups)
		got.Apply(packed)
		if !maps.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d: the records differ", seed)
		}
		for _, g := range packed {
			if len(g) > maxPackedOps {
				t.Fatalf("seed %d: a transaction has %d operations", seed, len(g))
			}
			for i, put := range g {
				touches := func(op Op) bool { return op.covers(put.Key) }
				if put.Value != nil && (slices.ContainsFunc(g[:i], touches) || slices.ContainsFunc(g[i+1:], touches)) {
					t.Fatalf("seed %d: key %s is written and changed again", seed, put.Key)
				}
			}
		}
	}
}
