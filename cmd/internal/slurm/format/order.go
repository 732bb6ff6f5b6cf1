package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Key is a field to sort by.
type Key[R any] struct {
	*Field[R]
	Falling bool
}

// Order is keys, the weightiest first.
type Order[R any] []Key[R]

// ParseOrder reads --sort: letters or names of fields with commas between them, each perhaps after + or -.
func ParseOrder[R any](fields []Field[R], text string) (Order[R], error) {
	var order Order[R]
	for item := range strings.SplitSeq(text, ",") {
		name := strings.TrimLeft(item, "+-#%")
		k := Key[R]{Field: byName(fields, name), Falling: strings.Contains(item[:len(item)-len(name)], "-")}
		if len(name) == 1 {
			k.Field = byLetter(fields, name[0])
		}
		switch {
		case item == "":
		case k.Field == nil:
			return nil, fmt.Errorf("%.40q is not a field", name)
		case !slices.ContainsFunc(order, func(earlier Key[R]) bool { return earlier.Field == k.Field }):
			order = append(order, k)
		}
	}
	return order, nil
}

// Has reports whether a key is of this kind.
func (o Order[R]) Has(kind int) bool {
	return slices.ContainsFunc(o, func(k Key[R]) bool { return k.Kind == kind })
}

// Sort keeps the order of rows that no key tells apart.
func (o Order[R]) Sort(rows []R) { slices.SortStableFunc(rows, o.compare) }

func (o Order[R]) compare(a, b R) int {
	for _, k := range o {
		var sign int
		if k.Order != nil {
			sign = k.Order(a, b)
		} else {
			sign = strings.Compare(k.Value(a), k.Value(b))
		}
		if k.Falling {
			sign = -sign
		}
		if sign != 0 {
			return sign
		}
	}
	return 0
}

// By is a Field.Order that compares a number.
func By[R any, N cmp.Ordered](number func(R) N) func(a, b R) int {
	return func(a, b R) int { return cmp.Compare(number(a), number(b)) }
}

// Text is a field that sorts as it reads.
func Text[R any](letter byte, names, heading string, value func(R) string) Field[R] {
	return Field[R]{Letter: letter, Names: names, Heading: heading, Value: value}
}

// Fixed is a field for something that is the same everywhere in Torsion, such as the threads of a core.
func Fixed[R any](letter byte, names, heading, value string) Field[R] {
	return Text(letter, names, heading, func(R) string { return value })
}

// Number is a field that sorts by its value.
func Number[R any, N int | int64](letter byte, names, heading string, value func(R) N) Field[R] {
	f := Text(letter, names, heading, func(r R) string { return strconv.FormatInt(int64(value(r)), 10) })
	f.Order = By(value)
	return f
}

// OfKind gives the fields a kind.
func OfKind[R any](kind int, fields ...Field[R]) []Field[R] {
	for i := range fields {
		fields[i].Kind = kind
	}
	return fields
}
