// Package hostlist expands host patterns such as "n[01-20]" and orders host names.
package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaxHosts is the most names that one pattern may stand for.
	MaxHosts = 100_000
	// MaxName is the longest host name, as in DNS.
	MaxName = 253
)

var errTooMany = fmt.Errorf("stands for more than %d hosts", MaxHosts)

// Expand lists the names of a pattern. Each bracket holds numbers and ranges,
// "rack[1-2]n[01-04,07]"; leading zeros fix the width.
func Expand(pattern string) ([]string, error) {
	names := []string{""}
	for rest := pattern; rest != ""; {
		literal, after, open := strings.Cut(rest, "[")
		numbers := []string{""}
		rest = ""
		if open {
			ranges, tail, closed := strings.Cut(after, "]")
			if !closed {
				return nil, errors.New(`has a "[" without its "]"`)
			}
			var err error
			if numbers, err = expandRanges(ranges); err != nil {
				return nil, err
			}
			rest = tail
		}
		if len(names)*len(numbers) > MaxHosts {
			return nil, errTooMany
		}
		widest := func(a, b string) int { return cmp.Compare(len(a), len(b)) }
		if err := CheckName(slices.MaxFunc(names, widest) + literal + slices.MaxFunc(numbers, widest)); err != nil {
			return nil, err
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+literal+number)
			}
		}
		names = longer
	}
	return names, CheckName(names[0])
}

func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		from, to = strings.TrimSpace(from), strings.TrimSpace(to)
		first, err1 := strconv.ParseUint(from, 10, 31)
		last, err2 := strconv.ParseUint(to, 10, 31)
		switch {
		case err1 != nil || err2 != nil || len(from) > MaxName:
			return nil, fmt.Errorf("has %.40q in brackets, which is not a number or a range such as 01-20", part)
		case last < first:
			return nil, fmt.Errorf("has the range %s, which runs backwards", part)
		case len(numbers)+int(last-first) >= MaxHosts:
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, pad(n, len(from)))
		}
	}
	return numbers, nil
}

// CheckName says why name cannot be a host's name. Names end up in file paths
// and on command lines, so the alphabet is strict.
func CheckName(name string) error {
	if name == "" {
		return errors.New("is empty")
	}
	if len(name) > MaxName {
		return fmt.Errorf("is longer than %d characters", MaxName)
	}
	for i, c := range name {
		letterOrDigit := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		if !letterOrDigit && (i == 0 || !strings.ContainsRune("-._", c)) {
			return fmt.Errorf(`has %q where a host name cannot: use letters and digits, with "-", "." or "_" after the first`, c)
		}
	}
	return nil
}

// Compare orders names as people do, with n2 before n10.
func Compare(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		m, n := leadingDigits(x), leadingDigits(y)
		order := cmp.Compare(x[0], y[0])
		if m > 0 && n > 0 {
			p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
			order = cmp.Or(cmp.Compare(len(p), len(q)), cmp.Compare(p, q))
		} else {
			m, n = 1, 1
		}
		x, y = x[m:], y[n:]
		if order = cmp.Or(order, cmp.Compare(min(len(x), 1), min(len(y), 1))); order != 0 {
			return order
		}
	}
	return cmp.Compare(a, b)
}

func leadingDigits(s string) int {
	n := 0
	for n < len(s) && s[n] >= '0' && s[n] <= '9' {
		n++
	}
	return n
}
