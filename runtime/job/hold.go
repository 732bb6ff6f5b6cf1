package job

import (
	"fmt"
	"strings"
)

// Holds is a set of reasons for which a job may not start.
type Holds uint8

// The holds, in the order of holdLetters.
const (
	SystemHold Holds = 1 << iota
	OtherHold
	UserHold
	BatchHold
	DeferHold
	// SlotLimitHold is only shown, on elements beyond their array's slot limit. Nobody sets it.
	SlotLimitHold
)

const holdLetters = "soubdl"

// ParseHolds reads letters such as "us", or "n" for none.
func ParseHolds(text string) (Holds, error) {
	var holds Holds
	if text == "n" {
		return 0, nil
	}
	for _, letter := range text {
		i := strings.IndexRune(holdLetters, letter)
		if i < 0 {
			return 0, fmt.Errorf("%q is not a kind of hold: use u (user), o (other), s (system), b (batch) or d (defer)", letter)
		}
		holds |= 1 << i
	}
	return holds, nil
}

// String is the form of Hold_Types.
func (h Holds) String() string {
	if h == 0 {
		return "n"
	}
	var letters []byte
	for i := range holdLetters {
		if h&(1<<i) != 0 {
			letters = append(letters, holdLetters[i])
		}
	}
	return string(letters)
}

// MarshalText implements encoding.TextMarshaler.
func (h Holds) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Holds) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHolds(string(text))
	return err
}

// Names names each of the holds.
func (h Holds) Names() (names []string) {
	for i, name := range []string{"system", "other", "user", "batch", "defer"} {
		if h&(SystemHold<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
