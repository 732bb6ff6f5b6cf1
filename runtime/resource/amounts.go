package resource

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
)

// Amounts is how much there is of each of some named resources: what a node has besides
// processors and memory, what a job asks for or holds, or a limit. A name that is absent has zero.
//
// A value never changes, and == compares it, so it may be shared and be part of a map's key.
type Amounts struct {
	// entries are in order of name. Each is the name's length, the name, a byte that is 1 for a size, and the value.
	entries string
}

// entryOverhead is the length of an entry without its name.
const entryOverhead = 1 + 1 + 8

// Amount is a quantity of one named resource.
type Amount struct {
	Name string
	Quantity
}

// String is the amount in words: "2 GPUs", "2 of fpga" or "100gb of scratch".
func (a Amount) String() string {
	gpus := "GPU"
	if gpuType, ok := GPUTypeOf(a.Name); ok {
		gpus = gpuType + " GPU"
	} else if a.Name != GPUs {
		return a.Quantity.String() + " of " + a.Name
	}
	if a.Value == 1 {
		return "1 " + gpus
	}
	return a.Quantity.String() + " " + gpus + "s"
}

// Of is one resource alone. Its name has at most MaxName bytes.
func Of(name string, q Quantity) Amounts {
	return Amounts{string(appendEntry(make([]byte, 0, 64), Amount{name, q}))}
}

// AmountsOf converts the form that the configuration has.
func AmountsOf(quantities map[string]Quantity) Amounts {
	var all Amounts
	for name, q := range quantities {
		all = all.Plus(Of(name, q))
	}
	return all
}

func appendEntry(entries []byte, a Amount) []byte {
	if a.Value == 0 {
		return entries
	}
	name := a.Name[:min(len(a.Name), MaxName)]
	entries = append(entries, byte(len(name)))
	entries = append(entries, name...)
	if a.IsSize {
		entries = append(entries, 1)
	} else {
		entries = append(entries, 0)
	}
	return binary.BigEndian.AppendUint64(entries, uint64(a.Value))
}

// first and rest split amounts that are not zero.
func (a Amounts) first() Amount {
	end := 1 + int(a.entries[0])
	value := binary.BigEndian.Uint64([]byte(a.entries[end+1 : end+9]))
	return Amount{a.entries[1:end], Quantity{int64(value), a.entries[end] == 1}}
}

func (a Amounts) rest() Amounts { return Amounts{a.entries[int(a.entries[0])+entryOverhead:]} }

// IsZero reports whether there is nothing of any resource.
func (a Amounts) IsZero() bool { return a.entries == "" }

// All yields each amount that is not zero, in order of name.
func (a Amounts) All() iter.Seq[Amount] {
	return func(yield func(Amount) bool) {
		for left := a; !left.IsZero(); left = left.rest() {
			if !yield(left.first()) {
				return
			}
		}
	}
}

// Get is how much there is of one resource.
func (a Amounts) Get(name string) int64 {
	for ; !a.IsZero(); a = a.rest() {
		if first := a.first(); first.Name == name {
			return first.Value
		}
	}
	return 0
}

// Counted is the sum of the amounts that are not sizes. A GPU does not count again under its type.
func (a Amounts) Counted() int64 {
	var sum int64
	for amount := range a.All() {
		if !amount.IsSize && !strings.HasPrefix(amount.Name, gpuTypePrefix) {
			sum += amount.Value
		}
	}
	return sum
}

// Covers reports whether a has at least as much of each resource that b has.
func (a Amounts) Covers(b Amounts) bool {
	for amount := range b.All() {
		if a.Get(amount.Name) < amount.Value {
			return false
		}
	}
	return true
}

// combine applies f to the two values of each name that either has.
func (a Amounts) combine(b Amounts, f func(x, y int64) int64) Amounts {
	entries := make([]byte, 0, 128)
	for !a.IsZero() || !b.IsZero() {
		var x, y Amount
		if !a.IsZero() {
			x = a.first()
		}
		if !b.IsZero() {
			y = b.first()
		}
		switch {
		case b.IsZero() || !a.IsZero() && x.Name < y.Name:
			x.Value = f(x.Value, 0)
			a = a.rest()
		case a.IsZero() || y.Name < x.Name:
			x = y
			x.Value = f(0, y.Value)
			b = b.rest()
		default:
			x.Value = f(x.Value, y.Value)
			a, b = a.rest(), b.rest()
		}
		entries = appendEntry(entries, x)
	}
	return Amounts{string(entries)}
}

// Plus is the sum.
func (a Amounts) Plus(b Amounts) Amounts {
	switch {
	case b.IsZero():
		return a
	case a.IsZero():
		return b
	}
	return a.combine(b, func(x, y int64) int64 { return x + y })
}

// Minus is the difference, which may be negative.
func (a Amounts) Minus(b Amounts) Amounts {
	if b.IsZero() {
		return a
	}
	return a.combine(b, func(x, y int64) int64 { return x - y })
}

// Times is n of each amount.
func (a Amounts) Times(n int) Amounts {
	if n == 1 || a.IsZero() {
		return a
	}
	return a.combine(Amounts{}, func(x, _ int64) int64 { return x * int64(n) })
}

// Least is the smaller amount of each resource. Neither side may have a negative one.
func (a Amounts) Least(b Amounts) Amounts {
	switch {
	case a == b || b.Covers(a):
		return a
	case a.Covers(b):
		return b
	}
	return a.combine(b, func(x, y int64) int64 { return min(x, y) })
}

// Most is the larger amount of each resource. Neither side may have a negative one.
func (a Amounts) Most(b Amounts) Amounts {
	switch {
	case a == b || a.Covers(b):
		return a
	case b.Covers(a):
		return b
	}
	return a.combine(b, func(x, y int64) int64 { return max(x, y) })
}

// Over is a, with base filling in the resources that a lacks.
func (a Amounts) Over(base Amounts) Amounts {
	for amount := range base.All() {
		if a.Get(amount.Name) == 0 {
			a = a.Plus(Of(amount.Name, amount.Quantity))
		}
	}
	return a
}

// Without is the amounts but for one resource.
func (a Amounts) Without(name string) Amounts { return a.Minus(Of(name, Count(a.Get(name)))) }

// String is the amounts as a chunk asks for them: "fpga=2:scratch=100gb".
func (a Amounts) String() string {
	var items []string
	for amount := range a.All() {
		items = append(items, amount.Name+"="+amount.Quantity.String())
	}
	return strings.Join(items, ":")
}

// AppendKey appends bytes that are equal for equal amounts only.
func (a Amounts) AppendKey(key []byte) []byte { return append(append(key, a.entries...), 0) }

// MarshalJSON writes the form that the configuration has: {"fpga": 2, "scratch": "100gb"}.
func (a Amounts) MarshalJSON() ([]byte, error) {
	quantities := map[string]Quantity{}
	for amount := range a.All() {
		quantities[amount.Name] = amount.Quantity
	}
	return json.Marshal(quantities)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (a *Amounts) UnmarshalJSON(data []byte) error {
	var quantities map[string]Quantity
	if err := json.Unmarshal(data, &quantities); err != nil {
		return err
	}
	if len(quantities) > MaxNamed+1 { // and GPUs
		return fmt.Errorf("there are more than %d named resources", MaxNamed)
	}
	*a = AmountsOf(quantities)
	return nil
}
