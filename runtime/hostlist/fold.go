package hostlist

import (
	"slices"
	"strconv"
	"strings"
)

// Fold is the reverse of Expand: patterns that together stand for exactly the given names.
// Names that differ only in their last number share a pattern.
func Fold(names []string) []string {
	type stem struct{ before, after string }
	var stems []stem
	numbers := map[stem][]string{}
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(names), Compare)) {
		end := strings.LastIndexAny(name, digits) + 1
		start := len(strings.TrimRight(name[:end], digits))
		if end-start > maxDigits {
			start = end
		}
		s := stem{name[:start], name[end:]}
		if start == end {
			s = stem{before: name, after: "\x00"} // not to be taken for a numbered name
		}
		if numbers[s] == nil {
			stems = append(stems, s)
		}
		numbers[s] = append(numbers[s], name[start:end])
	}
	patterns := make([]string, len(stems))
	for i, s := range stems {
		middle := numbers[s][0]
		if len(numbers[s]) > 1 {
			middle = "[" + foldNumbers(numbers[s]) + "]"
		}
		patterns[i] = s.before + middle + strings.TrimSuffix(s.after, "\x00")
	}
	return patterns
}

const (
	digits = "0123456789"
	// maxDigits keeps a number within what a range can hold.
	maxDigits = 9
)

func foldNumbers(numbers []string) string {
	var ranges []string
	for len(numbers) > 0 {
		first, _ := strconv.Atoi(numbers[0])
		n := 1
		for n < len(numbers) && numbers[n] == pad(uint64(first+n), len(numbers[0])) {
			n++
		}
		if n == 1 {
			ranges = append(ranges, numbers[0])
		} else {
			ranges = append(ranges, numbers[0]+"-"+numbers[n-1])
		}
		numbers = numbers[n:]
	}
	return strings.Join(ranges, ",")
}

func pad(n uint64, width int) string {
	text := strconv.FormatUint(n, 10)
	return strings.Repeat("0", max(0, width-len(text))) + text
}
