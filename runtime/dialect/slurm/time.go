package slurm

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// TimeLayout is how Slurm shows a moment, in local time.
const TimeLayout = "2006-01-02T15:04:05"

// ParseTime reads a moment: now[+-COUNT[UNIT]], a date, a time of day, or both. A time of day
// alone is the next such time, or with past set that of today; a date without a year likewise.
func ParseTime(text string, now time.Time, past bool) (time.Time, error) {
	bad := fmt.Errorf("%.40q is not a time such as 16:00, now+1hour or 2030-01-20T12:34", text)
	lower := strings.ToLower(strings.TrimSpace(text))
	if offset, isRelative := strings.CutPrefix(lower, "now"); isRelative {
		d, ok := parseOffset(offset)
		if !ok {
			return time.Time{}, bad
		}
		return now.Add(d), nil
	}
	if clock, ok := parseClock(lower); ok {
		t := at(now, clock)
		if !past && t.Before(now) {
			t = at(now.AddDate(0, 0, 1), clock)
		}
		return t, nil
	}
	// The date ends at a separator, or with the text.
	for end := min(len(lower), len("2006-01-02")); end > 0; end-- {
		date, ok := parseDate(lower[:end], now, past)
		if ok && end == len(lower) {
			return date, nil
		}
		if ok && strings.ContainsRune("t- ", rune(lower[end])) {
			if clock, ok := parseClock(lower[end+1:]); ok {
				return at(date, clock), nil
			}
		}
	}
	return time.Time{}, bad
}

func at(date, clock time.Time) time.Time {
	return time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, date.Location())
}

func parseOffset(text string) (time.Duration, bool) {
	if text == "" {
		return 0, true
	}
	unit := strings.TrimLeft(text[1:], "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(unit)], 10, 33)
	if err != nil || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	switch strings.TrimSuffix(strings.TrimSpace(unit), "s") {
	case "", "second":
	case "minute":
		n *= int64(minute)
	case "hour":
		n *= int64(hour)
	case "day":
		n *= int64(day)
	case "week":
		n *= 7 * int64(day)
	default:
		return 0, false
	}
	return time.Duration(n) * time.Second, max(n, -n) <= int64(resource.MaxDuration)
}

func parseClock(text string) (time.Time, bool) {
	switch text {
	case "midnight":
		text = "0:00"
	case "elevenses":
		text = "11:00"
	case "noon":
		text = "12:00"
	case "fika":
		text = "15:00"
	case "teatime":
		text = "16:00"
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04pm", "3:04 pm", "3:04:05pm", "3:04:05 pm"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func parseDate(text string, now time.Time, past bool) (time.Time, bool) {
	today := at(now, time.Time{})
	switch text {
	case "today":
		return today, true
	case "tomorrow":
		return today.AddDate(0, 0, 1), true
	}
	for _, layout := range []string{"2006-01-02", "1/2/06", "1.2.06", "010206", "1/2", "1.2", "0102"} {
		t, err := time.ParseInLocation(layout, text, now.Location())
		if err != nil {
			continue
		}
		if t.Year() != 0 {
			return t, true
		}
		t = time.Date(now.Year(), t.Month(), t.Day(), 0, 0, 0, 0, now.Location())
		switch {
		case past && t.After(today):
			t = t.AddDate(-1, 0, 0)
		case !past && t.Before(today):
			t = t.AddDate(1, 0, 0)
		}
		return t, true
	}
	return time.Time{}, false
}
