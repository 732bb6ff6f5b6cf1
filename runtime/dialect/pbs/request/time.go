package request

import (
	"fmt"
	"strings"
	"time"
)

// ParseTime reads [[[[CC]YY]MM]DD]hhmm[.SS]. What is left out is chosen so that the time is the next such one.
func ParseTime(text string, now time.Time) (time.Time, error) {
	digits, seconds, dotted := strings.Cut(text, ".")
	if !dotted {
		seconds = "00"
	}
	const layout = "200601021504"
	if n := len(digits); n >= 4 && n <= len(layout) && n%2 == 0 {
		year, month, day := now.Date()
		for step := range 9 { // the next 29 February can be eight years off
			var base time.Time
			switch n {
			case 4:
				base = time.Date(year, month, day+step, 0, 0, 0, 0, time.UTC)
			case 6:
				base = time.Date(year, month+time.Month(step), 1, 0, 0, 0, 0, time.UTC)
			case 8:
				base = time.Date(year+step, 1, 1, 0, 0, 0, 0, time.UTC)
			default:
				base = now
			}
			t, err := time.ParseInLocation(layout+".05", base.Format(layout)[:len(layout)-n]+digits+"."+seconds, now.Location())
			if err == nil && (n > 8 || !t.Before(now.Truncate(time.Second))) {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date and time of the form [[[[CC]YY]MM]DD]hhmm[.SS]", text)
}
