package tokens

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// lifetime is a flag that takes days, Go's durations and TORQUE's.
type lifetime resource.Duration

func (l *lifetime) Type() string { return "duration" }

func (l *lifetime) String() string {
	if *l == 0 {
		return ""
	}
	return resource.Duration(*l).String()
}

func (l *lifetime) Set(text string) error {
	seconds, err := parseLifetime(text)
	if err != nil || seconds < 1 {
		return errors.New("give a time of a second or more, such as 90m, 12h, 7d or 8:00:00")
	}
	*l = lifetime(seconds)
	return nil
}

func parseLifetime(text string) (resource.Duration, error) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return resource.Duration(days) * 24 * 3600, err
	}
	if length, err := time.ParseDuration(text); err == nil {
		return resource.Duration(length / time.Second), nil
	}
	return resource.ParseDuration(text)
}
