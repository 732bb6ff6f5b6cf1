package slurm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	minute resource.Duration = 60
	hour                     = 60 * minute
	day                      = 24 * hour
)

// ParseLimit reads a time limit: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. It rounds up to minutes, and gives 0 for no limit.
func ParseLimit(text string) (resource.Duration, error) {
	if text == "-1" || strings.EqualFold(text, "unlimited") || strings.EqualFold(text, "infinite") {
		return 0, nil
	}
	bad := fmt.Errorf("%.40q is not a time such as 90 (minutes), 1:30:00 or 2-12:00:00", text)
	days, clock, hasDays := strings.Cut(text, "-")
	fields, units := strings.Split(text, ":"), []resource.Duration{minute, 1}
	if hasDays {
		fields = append([]string{days}, strings.Split(clock, ":")...)
		units = []resource.Duration{day, hour, minute, 1}
	} else if len(fields) > 2 {
		units = []resource.Duration{hour, minute, 1}
	}
	if len(fields) > len(units) {
		return 0, bad
	}
	var sum resource.Duration
	for i, field := range fields {
		n, err := strconv.ParseUint(field, 10, 32)
		if err != nil {
			return 0, bad
		}
		sum += resource.Duration(n) * units[i]
	}
	if sum > resource.MaxDuration {
		return 0, fmt.Errorf("%.40q is more than 100 years", text)
	}
	return (sum + minute - 1) / minute * minute, nil
}

// FormatDuration is [D-]HH:MM:SS, as scontrol and sacct show it.
func FormatDuration(d resource.Duration) string {
	clock := fmt.Sprintf("%02d:%02d:%02d", d%day/hour, d%hour/minute, d%minute)
	if d < day {
		return clock
	}
	return fmt.Sprintf("%d-%s", d/day, clock)
}

// FormatShortDuration is M:SS, H:MM:SS or D-HH:MM:SS, as squeue and sinfo show it.
func FormatShortDuration(d resource.Duration) string {
	switch {
	case d < hour:
		return fmt.Sprintf("%d:%02d", d/minute, d%minute)
	case d < day:
		return fmt.Sprintf("%d:%02d:%02d", d/hour, d%hour/minute, d%minute)
	}
	return FormatDuration(d)
}
