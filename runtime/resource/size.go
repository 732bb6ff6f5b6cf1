package resource

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	prefixes = "kmgtp"
	wordSize = 8
	// MaxBytes bounds every size, and the memory of a whole job.
	MaxBytes = 1 << 60
)

// Size is an amount of memory or disk. It remembers its unit, because qstat shows what the user wrote.
type Size struct {
	count int64
	power int8 // of 1024
	words bool
}

// Bytes is a size shown in the largest unit that divides it.
func Bytes(n int64) Size {
	s := Size{count: n}
	for s.count != 0 && s.count%1024 == 0 && int(s.power) < len(prefixes) {
		s.count, s.power = s.count/1024, s.power+1
	}
	return s
}

// ParseSize reads "32gb", "500M", "1.5gb" or "512mw". Without a unit it is bytes.
func ParseSize(text string) (Size, error) {
	unit := strings.TrimLeft(text, "0123456789.")
	n, ok := parseDecimal(text[:len(text)-len(unit)])
	if !ok {
		return Size{}, fmt.Errorf("%.40q is not a size: write a number and a unit, such as 4gb", text)
	}
	var s Size
	unit = strings.ToLower(strings.TrimLeft(unit, " "))
	if unit != "" {
		s.power = int8(strings.IndexByte(prefixes, unit[0]) + 1)
		unit = unit[min(s.power, 1):]
	}
	if s.words = unit == "w"; unit != "" && unit != "b" && !s.words {
		return Size{}, fmt.Errorf("%.40q has no known unit: use b, kb, mb, gb or tb", text)
	}
	if n*float64(s.scale()) > MaxBytes {
		return Size{}, fmt.Errorf("%.40q is larger than 1024pb", text)
	}
	// A fraction moves down one unit, so 1.5gb is 1536mb.
	if n != math.Trunc(n) && s.power > 0 {
		n, s.power = n*1024, s.power-1
	}
	s.count = int64(math.Ceil(n))
	return s, nil
}

func (s Size) scale() int64 {
	if s.words {
		return wordSize << (10 * s.power)
	}
	return 1 << (10 * s.power)
}

// Bytes is the size in bytes.
func (s Size) Bytes() int64 { return s.count * s.scale() }

// IsZero reports whether the size is nothing, which stands for "not set".
func (s Size) IsZero() bool { return s.count == 0 }

// String is the size with a lower-case unit.
func (s Size) String() string {
	text := strconv.FormatInt(s.count, 10)
	if s.power > 0 {
		text += prefixes[s.power-1 : s.power]
	}
	if s.words {
		return text + "w"
	}
	return text + "b"
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalJSON accepts a number of bytes as well as a string.
func (s *Size) UnmarshalJSON(data []byte) (err error) {
	*s, err = ParseSize(unquoted(data))
	return err
}
