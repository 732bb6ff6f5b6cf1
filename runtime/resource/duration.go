package resource

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// MaxDuration is a hundred years, far from where time.Duration overflows.
const MaxDuration Duration = 100 * 365 * 24 * 3600

// Duration is a length of time in whole seconds.
type Duration int64

// ParseDuration reads [[[DD:]HH:]MM:]SS. Two fields are minutes and seconds, as in TORQUE.
func ParseDuration(text string) (Duration, error) {
	fields := strings.SplitN(text, ":", 5)
	scales := []float64{1, 60, 3600, 24 * 3600}
	var seconds float64
	for i, field := range fields {
		place := len(fields) - 1 - i
		n, ok := parseDecimal(field)
		if !ok || place >= len(scales) || place > 0 && strings.Contains(field, ".") {
			return 0, fmt.Errorf("%.40q is not a time: write HH:MM:SS or seconds", text)
		}
		seconds += n * scales[place]
	}
	if seconds > float64(MaxDuration) {
		return 0, fmt.Errorf("%.40q is longer than 100 years", text)
	}
	return Duration(math.Ceil(seconds)), nil
}

// parseDecimal accepts digits and a point only: no sign, exponent or "inf".
func parseDecimal(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && strings.Trim(text, "0123456789.") == "" && !strings.ContainsAny(text, "eExX_")
}

// Seconds is d in whole seconds, rounded down.
func Seconds(d time.Duration) Duration { return Duration(d / time.Second) }

// Std is d as the standard library counts it.
func (d Duration) Std() time.Duration { return time.Duration(d) * time.Second }

// String is HH:MM:SS, with as many hour digits as it takes.
func (d Duration) String() string { return fmt.Sprintf("%02d:%02d:%02d", d/3600, d/60%60, d%60) }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalJSON accepts a number of seconds as well as a string.
func (d *Duration) UnmarshalJSON(data []byte) (err error) {
	*d, err = ParseDuration(unquoted(data))
	return err
}

// unquoted is the text of a JSON string or number. No value of this package needs escapes.
func unquoted(data []byte) string { return strings.Trim(string(data), `"`) }
