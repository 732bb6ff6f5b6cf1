package resource

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// GPUs is the name of GPUs among Amounts.
	GPUs = "gpus"
	// MaxName bounds the length of a resource's name.
	MaxName = 64
	// MaxNamed bounds the resources that a cluster's nodes declare, and those that one chunk or gres= names.
	MaxNamed = 64
	// MaxUnits bounds a count of a named resource.
	MaxUnits = 1_000_000_000
)

// Quantity is a count, or a size in bytes.
type Quantity struct {
	Value  int64
	IsSize bool
}

// Count is a quantity of whole things.
func Count[N int | int64](n N) Quantity { return Quantity{Value: int64(n)} }

// ParseQuantity reads a count, "2", or a size, which has a unit: "100gb".
func ParseQuantity(text string) (Quantity, error) {
	if strings.Trim(text, "0123456789.") != "" {
		size, err := ParseSize(text)
		return Quantity{size.Bytes(), true}, err
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n > MaxUnits {
		return Quantity{}, fmt.Errorf("%.40q is neither a whole number up to %d nor a size such as 4gb", text, MaxUnits)
	}
	return Count(n), nil
}

// String is what ParseQuantity reads.
func (q Quantity) String() string {
	if q.IsSize {
		return Bytes(q.Value).String()
	}
	return strconv.FormatInt(q.Value, 10)
}

// Kind is "a size" or "a count".
func (q Quantity) Kind() string {
	if q.IsSize {
		return "a size"
	}
	return "a count"
}

// MarshalJSON writes a count as a number and a size as a string.
func (q Quantity) MarshalJSON() ([]byte, error) {
	if q.IsSize {
		return strconv.AppendQuote(nil, q.String()), nil
	}
	return []byte(q.String()), nil
}

// MarshalText implements encoding.TextMarshaler.
func (q Quantity) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalJSON reads a number or a string. A number may be a sum, and so pass MaxUnits.
func (q *Quantity) UnmarshalJSON(data []byte) (err error) {
	if n, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*q = Count(n)
		return nil
	}
	*q, err = ParseQuantity(unquoted(data))
	return err
}

// BuiltIn reports whether a name already has a meaning in a request, so that no resource of a node may have it.
func BuiltIn(name string) bool {
	name = strings.ToLower(name)
	inChunks := []string{"ppn", "gpu", "mpiprocs", "ompthreads", "vnode"}
	return slices.Contains(inChunks, name) || namesGPUType(name) || slices.Contains(Names(), name)
}

// isName reports whether a site could have given a resource that name.
func isName(word string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if word == "" || len(word) > MaxName || strings.IndexByte(letters, word[0]) < 0 {
		return false
	}
	return strings.Trim(word, letters+"0123456789._-") == ""
}

// Generic is what gres= and software= ask for. Which of the names are the
// cluster's and which are on each node is for the configuration to say.
//
// Both are lists of names with optional quantities: "matlab", "matlab+2", "fpga:2%scratch:100gb".
func (l List) Generic() (Amounts, error) {
	gres, _ := cutTypedGPUs(l.Gres) // they are part of the Shape
	text := strings.Trim(gres+"%"+l.Software, "%")
	malformed := func() error { return fmt.Errorf("%.40q is not a list of resources such as matlab:2%%stata", text) }
	words := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(":+%,", c) })
	var all Amounts
	for items := 0; len(words) > 0; items++ {
		if items == MaxNamed {
			return Amounts{}, fmt.Errorf("gres and software name more than %d resources", MaxNamed)
		}
		name, quantity := words[0], Count(1)
		words = words[1:]
		if !isName(name) {
			return Amounts{}, malformed()
		}
		if len(words) > 0 && !isName(words[0]) {
			var err error
			quantity, err = ParseQuantity(words[0])
			if err != nil || quantity.Value == 0 {
				return Amounts{}, malformed()
			}
			words = words[1:]
		}
		for earlier := range all.All() {
			if earlier.Name == name && (earlier.IsSize != quantity.IsSize || earlier.Value+quantity.Value > MaxBytes) {
				return Amounts{}, fmt.Errorf("the amounts of %s cannot be added up: name it once", name)
			}
		}
		all = all.Plus(Of(name, quantity))
	}
	return all, nil
}

// AddGres is Set for gres, but keeps the resources that were asked for earlier and that text does not name.
func (l *List) AddGres(text string) error {
	earlier, err := List{Gres: l.Gres}.Generic()
	later, laterErr := List{Gres: text}.Generic()
	if err != nil || laterErr != nil || text == "" {
		return l.Set("gres", text) // the server refuses a malformed list, with the cause
	}
	var items []string
	_, earlierGPUs := cutTypedGPUs(l.Gres)
	_, laterGPUs := cutTypedGPUs(text)
	if earlierGPUs != "" && laterGPUs == "" {
		items = append(items, gpuTypePrefix+earlierGPUs)
	}
	for a := range earlier.All() {
		if later.Get(a.Name) == 0 {
			items = append(items, a.Name+":"+a.Quantity.String())
		}
	}
	return l.Set("gres", strings.Join(append(items, text), "%"))
}
