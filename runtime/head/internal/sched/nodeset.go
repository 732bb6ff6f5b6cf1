package sched

import (
	"iter"
	"math/bits"
	"slices"
)

// nodeSet is a set of node numbers. All the sets of one policy have the same length.
type nodeSet []uint64

func newNodeSet(size int) nodeSet { return make(nodeSet, (size+63)/64) }

func (s nodeSet) has(n int) bool { return s[n/64]&(1<<(n%64)) != 0 }

func (s nodeSet) put(n int, member bool) {
	s[n/64] &^= 1 << (n % 64)
	if member {
		s[n/64] |= 1 << (n % 64)
	}
}

func (s nodeSet) and(o nodeSet) nodeSet {
	both := slices.Clone(s)
	for i := range both {
		both[i] &= o[i]
	}
	return both
}

func (s nodeSet) or(o nodeSet) nodeSet {
	either := slices.Clone(s)
	for i := range either {
		either[i] |= o[i]
	}
	return either
}

func (s nodeSet) count() int {
	n := 0
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

func (s nodeSet) all() iter.Seq[int] { return s.among(s) }

// among yields the members that o has too, in ascending order.
func (s nodeSet) among(o nodeSet) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for word &= o[i]; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
