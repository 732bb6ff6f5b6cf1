package maui

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// justNow is how far back a start may lie and still mean now, not its next occurrence.
const justNow = 5 * time.Minute

// timeframe is a reservation's times as typed.
type timeframe struct{ start, end, duration string }

// resolve gives the first reading that is not over. A zero end is never.
func (f timeframe) resolve(now time.Time) (start, end time.Time, err error) {
	now = now.Truncate(time.Second)
	if f.end != "" && f.duration != "" {
		return start, end, errors.New("give an end (-e) or a duration (-d), not both")
	}
	starts, err := occurrences(f.start, now)
	if err != nil {
		return start, end, err
	}
	for _, start = range starts {
		if end, err = f.endAfter(start, now); err != nil || end.After(now) || end.IsZero() && now.Sub(start) < justNow {
			break
		}
	}
	if over := end.IsZero() && now.Sub(start) >= justNow || !end.IsZero() && (!end.After(now) || !end.After(start)); err == nil && over {
		err = fmt.Errorf("cannot create reservation (invalid timeframe: from %s to %s)", fullDate(start), fullDate(end))
	}
	return start, end, err
}

func (f timeframe) endAfter(start, now time.Time) (time.Time, error) {
	if f.duration != "" && !strings.EqualFold(f.duration, infinity) {
		length, err := resource.ParseDuration(f.duration)
		return start.Add(length.Std()), err
	}
	if f.end == "" {
		return time.Time{}, nil
	}
	if !strings.HasPrefix(f.end, "+") {
		now = start
	}
	ends, err := occurrences(f.end, now)
	if err != nil {
		return time.Time{}, err
	}
	// An end just before its start, on the same date, is a slip rather than a year-long reservation.
	if ends[0].After(start) || strings.Contains(f.end, "_") && ends[0].Month() == start.Month() {
		return ends[0], nil
	}
	return ends[len(ends)-1], nil
}

// occurrences is what a time may mean: with the missing parts of its date taken from around, and then the next such.
func occurrences(text string, around time.Time) ([]time.Time, error) {
	if text == "" {
		return []time.Time{around}, nil
	}
	if offset, relative := strings.CutPrefix(text, "+"); relative {
		d, err := resource.ParseDuration(offset)
		return []time.Time{around.Add(d.Std())}, err
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, around.Location()); err == nil {
			return []time.Time{t}, nil
		}
	}
	clockText, dateText, _ := strings.Cut(text, "_")
	clock, _, clockOK := parseAny(clockText, "", "15", "15:4", "15:4:5")
	day, parts, dateOK := parseAny(dateText, "", "1", "1/2", "1/2/06", "1/2/2006")
	if !clockOK || !dateOK || text == "_" {
		return nil, fmt.Errorf("%.40q is not a time: write HH:MM:SS_MO/DD/YY, 2027-01-05T20:00 or +HH:MM:SS", text)
	}
	year, month, monthDay := around.Date()
	at := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, around.Location())
	}
	switch parts {
	case 0:
		return []time.Time{at(year, month, monthDay), at(year, month, monthDay+1)}, nil
	case 1:
		return []time.Time{at(year, day.Month(), monthDay), at(year+1, day.Month(), monthDay)}, nil
	case 2:
		return []time.Time{at(year, day.Month(), day.Day()), at(year+1, day.Month(), day.Day())}, nil
	}
	return []time.Time{at(day.Date())}, nil
}

// parseAny also returns which layout fitted.
func parseAny(text string, layouts ...string) (time.Time, int, bool) {
	for i, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, i, true
		}
	}
	return time.Time{}, 0, false
}
