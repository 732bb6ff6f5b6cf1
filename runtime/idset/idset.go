// Package idset holds sets of non-negative integers as ranges, such as array
// indices and processor slots. A set costs its number of ranges, not its size.
package idset

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const (
	// MaxID is the largest member that Parse accepts.
	MaxID = 999_999_999
	// MaxRanges is the most comma-separated parts that Parse accepts.
	MaxRanges = 50_000
)

type span struct{ first, last int }

// Set is immutable; its zero value is empty.
type Set struct {
	spans []span // sorted, neither overlapping nor adjacent
}

// Range is the set from first to last inclusive.
func Range(first, last int) Set {
	if last < first {
		return Set{}
	}
	return Set{[]span{{first, last}}}
}

// Of is the set of the given members.
func Of(ids ...int) Set {
	spans := make([]span, len(ids))
	for i, id := range ids {
		spans[i] = span{id, id}
	}
	return merged(spans)
}

// Parse reads "1,3,5-7". Order and repetition do not matter; "" is the empty set.
func Parse(text string) (Set, error) {
	if text == "" {
		return Set{}, nil
	}
	if strings.Count(text, ",") >= MaxRanges {
		return Set{}, fmt.Errorf("more than %d ranges", MaxRanges)
	}
	var spans []span
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, ok1 := parseID(from)
		last, ok2 := parseID(to)
		if !ok1 || !ok2 {
			return Set{}, fmt.Errorf("%.40q is not a number or a range such as 1-9, between 0 and %d", part, MaxID)
		}
		if last < first {
			return Set{}, fmt.Errorf("range %d-%d runs backwards", first, last)
		}
		spans = append(spans, span{first, last})
	}
	return merged(spans), nil
}

func parseID(text string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	return int(n), err == nil && n <= MaxID
}

func merged(spans []span) Set {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var out []span
	for _, s := range spans {
		if n := len(out); n > 0 && s.first <= out[n-1].last+1 {
			out[n-1].last = max(out[n-1].last, s.last)
		} else {
			out = append(out, s)
		}
	}
	return Set{out}
}

// IsZero reports whether the set is empty.
func (s Set) IsZero() bool { return len(s.spans) == 0 }

// Bounds is the lowest and the highest member, or 0 and -1 for the empty set.
func (s Set) Bounds() (first, last int) {
	if s.IsZero() {
		return 0, -1
	}
	return s.spans[0].first, s.spans[len(s.spans)-1].last
}

// Ranges is the number of separate runs in the set, which is what it costs to store.
func (s Set) Ranges() int { return len(s.spans) }

// Len is the number of members.
func (s Set) Len() int {
	n := 0
	for _, r := range s.spans {
		n += r.last - r.first + 1
	}
	return n
}

// CountBelow is the number of members that are less than end.
func (s Set) CountBelow(end int) int {
	n := 0
	for _, r := range s.spans {
		n += max(0, min(r.last+1, end)-r.first)
	}
	return n
}

// Has reports whether id is a member.
func (s Set) Has(id int) bool {
	i := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].last >= id })
	return i < len(s.spans) && s.spans[i].first <= id
}

// All yields the members in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s.spans {
			for id := r.first; id <= r.last; id++ {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// Lowest is the n smallest members, or all of them if there are fewer.
func (s Set) Lowest(n int) Set {
	var out []span
	for _, r := range s.spans {
		if n <= 0 {
			break
		}
		r.last = r.first + min(r.last-r.first, n-1)
		n -= r.last - r.first + 1
		out = append(out, r)
	}
	return Set{out}
}

// Union is the members of either set.
func (s Set) Union(o Set) Set { return merged(slices.Concat(s.spans, o.spans)) }

// Union is the members of any of the sets.
func Union(sets ...Set) Set {
	spans := make([]span, 0, len(sets))
	for _, s := range sets {
		spans = append(spans, s.spans...)
	}
	return merged(spans)
}

// Intersect is the members of both sets.
func (s Set) Intersect(o Set) Set { return s.Minus(s.Minus(o)) }

// Minus is the members of s that are not in o.
func (s Set) Minus(o Set) Set {
	if o.IsZero() {
		return s
	}
	var out []span
	holes := o.spans
	for _, r := range s.spans {
		for len(holes) > 0 && holes[0].last < r.first {
			holes = holes[1:]
		}
		for _, h := range holes {
			if h.first > r.last {
				break
			}
			if h.first > r.first {
				out = append(out, span{r.first, h.first - 1})
			}
			r.first = h.last + 1
		}
		if r.first <= r.last {
			out = append(out, r)
		}
	}
	return Set{out}
}

// String is the form that Parse reads.
func (s Set) String() string {
	var b []byte
	for i, r := range s.spans {
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, int64(r.first), 10)
		if r.last > r.first {
			b = strconv.AppendInt(append(b, '-'), int64(r.last), 10)
		}
	}
	return string(b)
}

// MarshalText implements encoding.TextMarshaler.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}
