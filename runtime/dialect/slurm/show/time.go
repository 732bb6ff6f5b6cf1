package show

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// TimeFormatVariable chooses how moments are shown: standard, relative, or a format of strftime.
const TimeFormatVariable = "SLURM_TIME_FORMAT"

// Clock shows moments in local time.
type Clock struct {
	// Format is the value of TimeFormatVariable.
	Format string
	Now    time.Time
}

// Check refuses a format that Time would not follow.
func (c Clock) Check() error {
	if c.Format == "" || c.Format == "standard" || c.Format == "relative" {
		return nil
	}
	_, known := strftime(c.Format, c.Now)
	if !known || !strings.Contains(c.Format, "%") {
		return fmt.Errorf("%s=%.80q is not standard, relative or a format of strftime", TimeFormatVariable, c.Format)
	}
	return nil
}

// Time is a moment, or the word for none, such as Unknown or N/A.
func (c Clock) Time(t time.Time, none string) string {
	if t.IsZero() {
		return none
	}
	t = t.Local()
	switch c.Format {
	case "", "standard":
		return t.Format(slurm.TimeLayout)
	case "relative":
		return t.Format(relativeLayout(t, c.Now.Local()))
	}
	text, _ := strftime(c.Format, t)
	return text
}

func relativeLayout(t, now time.Time) string {
	date := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
	days := int(date(t).Sub(date(now)).Hours() / 24)
	switch {
	case days == -1:
		return "Ystday 15:04"
	case days == 0:
		return time.TimeOnly
	case days == 1:
		return "Tomorr 15:04"
	case days < -365 || days > 365:
		return "2 Jan 2006"
	case days < -1 || days > 6:
		return "2 Jan 15:04"
	}
	return "Mon 15:04"
}

// strftime is C's, in the C locale. known is false if the format has a directive that it lacks.
func strftime(format string, t time.Time) (text string, known bool) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(format, "%")
		out.WriteString(before)
		if !found || after == "" {
			return out.String(), !found
		}
		value := directive(after[0], t)
		if value == "" {
			return out.String(), false
		}
		out.WriteString(value)
		format = after[1:]
	}
}

func directive(letter byte, t time.Time) string {
	const letters = "aAbhBcdDeFHIjmMpRrSTxXyYzZ"
	layouts := [len(letters)]string{"Mon", "Monday", "Jan", "Jan", "January", time.ANSIC, "02", "01/02/06", "_2", time.DateOnly,
		"15", "03", "002", "01", "04", "PM", "15:04", "03:04:05 PM", "05", time.TimeOnly, "01/02/06", time.TimeOnly, "06", "2006", "-0700", "MST"}
	if i := strings.IndexByte(letters, letter); i >= 0 {
		return t.Format(layouts[i])
	}
	switch letter {
	case 's':
		return strconv.FormatInt(t.Unix(), 10)
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'w':
		return strconv.Itoa(int(t.Weekday()))
	case '%':
		return "%"
	}
	return ""
}

// Limit is a time limit in the given form, slurm.FormatDuration or slurm.FormatShortDuration, or UNLIMITED.
func Limit(d resource.Duration, form func(resource.Duration) string) string {
	if d == 0 || d >= resource.MaxDuration {
		return "UNLIMITED"
	}
	return form(d)
}
