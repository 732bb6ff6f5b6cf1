package show

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestEnds(t *testing.T) {
	for want, exit := range map[string]job.Exit{
		"COMPLETED 0:0 None":              {},
		"FAILED 3:0 NonZeroExitCode":      {Code: 3},
		"FAILED 0:11 JobLaunchFailure":    {Kind: job.ExitSignalled, Signal: 11},
		"FAILED 1:0 JobLaunchFailure":     {Kind: job.ExitOutputLost},
		"CANCELLED 0:15 None":             job.ExitDeleted.Exit(),
		"TIMEOUT 0:15 TimeLimit":          {Kind: job.ExitOverWalltime},
		"OUT_OF_MEMORY 0:125 OutOfMemory": {Kind: job.ExitOverMemory},
		"NODE_FAIL 1:0 NodeDown":          {Kind: job.ExitLost},
	} {
		if got := string(StateOf(job.StateComplete, &exit)) + " " + ExitCode(&exit) + " " + EndReason(&exit); got != want {
			t.Errorf("%+v is %q, want %q", exit, got, want)
		}
	}
}

func TestTimeFormats(t *testing.T) {
	now := time.Date(2030, 1, 9, 23, 4, 5, 0, time.Local)
	for _, c := range []struct {
		format string
		days   int
		want   string
	}{
		{"", 0, "2030-01-09T23:04:05"}, {"%a %e %b %T %%", 0, "Wed  9 Jan 23:04:05 %"}, {"relative", 0, "23:04:05"},
		{"relative", -1, "Ystday 23:04"}, {"relative", 1, "Tomorr 23:04"}, {"relative", 2, "Fri 23:04"}, {"relative", 7, "16 Jan 23:04"},
	} {
		clock := Clock{c.format, now}
		if got := clock.Time(now.AddDate(0, 0, c.days), ""); got != c.want || clock.Check() != nil {
			t.Errorf("%q gives %q and %v, want %q", c.format, got, clock.Check(), c.want)
		}
	}
	for _, bad := range []string{"soon", "%Q", "%H%"} {
		if (Clock{bad, now}).Check() == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func FuzzStrftime(f *testing.F) {
	f.Add("%F %T %s%%")
	f.Fuzz(func(t *testing.T, text string) {
		strftime(text, time.Time{})
		if got, known := strftime(strings.ReplaceAll(text, "%", "%%"), time.Time{}); got != text || !known {
			t.Errorf("%q with its signs doubled gives %q", text, got)
		}
	})
}
