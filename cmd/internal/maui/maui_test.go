package maui

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var evening = time.Date(2026, 10, 14, 18, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	m.Run()
}

func TestTimeframes(t *testing.T) {
	for f, want := range map[timeframe]string{
		{"", "", ""}:                             "2026-10-14 18:00 never",
		{"12:00:00_10/18", "12:00:00_10/20", ""}: "2026-10-18 12:00 2026-10-20 12:00",
		{"12_10/13", "12_10/20", ""}:             "2026-10-13 12:00 2026-10-20 12:00",
		{"9:00", "", "1:00:00"}:                  "2026-10-15 09:00 2026-10-15 10:00",
		{"22:00", "6:00", ""}:                    "2026-10-14 22:00 2026-10-15 06:00",
		{"17:59", "", ""}:                        "2026-10-14 17:59 never",
		{"20:00_01/05", "", "3600"}:              "2027-01-05 20:00 2027-01-05 21:00",
		{"_12/24", "_01/02", ""}:                 "2026-12-24 00:00 2027-01-02 00:00",
		{"20:00_01/05/27", "", "30:00"}:          "2027-01-05 20:00 2027-01-05 20:30",
		{"+1:00:00", "+3:00:00", ""}:             "2026-10-14 19:00 2026-10-14 21:00",
		{"2027-02-01T08:00", "", "1:00:00:00"}:   "2027-02-01 08:00 2027-02-02 08:00",
		{"12_10/20", "12_10/18", ""}:             "cannot create reservation (invalid timeframe",
		{"9:00_01/05/20", "", "60"}:              "cannot create reservation (invalid timeframe",
		{"9:00_01/05/20", "", ""}:                "cannot create reservation (invalid timeframe",
		{"", "", "0"}:                            "cannot create reservation (invalid timeframe",
		{"25:00", "", ""}:                        `"25:00" is not a time`,
		{"_18/10", "", ""}:                       `"_18/10" is not a time`,
		{"", "20:00", "60"}:                      "give an end (-e) or a duration (-d), not both",
	} {
		start, end, err := f.resolve(evening)
		got := start.Format("2006-01-02 15:04 ") + strings.Replace(end.Format("2006-01-02 15:04"), "0001-01-01 00:00", "never", 1)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%+v is %s, want %s", f, got, want)
		}
	}
}

func TestHostExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		"n1":         "[n1] <nil>",
		"n2,n10":     "[n2 n10] <nil>",
		"n[1-2,10]":  "[n1 n2 n10] <nil>",
		"N1.*":       "[n1 n10 n11] <nil>",
		"n1[01]|n2":  "[n2 n10 n11] <nil>",
		"^n[12]$":    "[n1 n2] <nil>",
		"n[0-9]{1,}": "[n1 n2 n10 n11] <nil>",
		"n[1-3]":     "[n1 n2] <nil>",
		"n[1-10]":    "[] cannot locate node 'n3' of 'n[1-10]'",
		"n":          "[] cannot locate node 'n'",
		"n(":         "[] 'n(' is neither a node nor a regular expression",
	} {
		if got := fmt.Sprint(matchNames(expression, []string{"n1", "n2", "n10", "n11"})); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
}

func printed(print func(*session)) string {
	var text strings.Builder
	s := &session{Call: &cli.Call{Stdout: bufio.NewWriter(&text)}}
	print(s)
	s.Stdout.Flush()
	return text.String()
}

// The columns are Maui 3.3.2's.
func TestLayouts(t *testing.T) {
	at := func(seconds time.Duration) time.Time { return evening.Add(seconds * time.Second) }
	of := func(user string) api.JobCredentials { return api.JobCredentials{User: user} }
	schedule := api.Schedule{
		Procs: 12, ActiveProcs: 10, Nodes: 3, ActiveNodes: 3,
		Active: []api.ScheduledJob{
			{ID: job.NewID(3), JobCredentials: of("alice"), State: "Running", Procs: 2, Walltime: 600, Elapsed: 30, Started: at(210)},
			{ID: job.NewID(1), JobCredentials: of("alice"), State: "Running", Procs: 8, Walltime: 7200, Elapsed: 240, Started: at(0)},
		},
		Idle: []api.ScheduledJob{
			{ID: job.NewID(2), JobCredentials: of("bob"), State: "Idle", Procs: 12, Walltime: 36 * 3600, Queued: at(120)},
			{ID: job.NewID(5), JobCredentials: of("carol"), State: "Idle", Procs: 8, Walltime: 3600, Queued: at(180)},
		},
		Blocked: []api.ScheduledJob{{ID: job.NewID(4), JobCredentials: of("alice"), State: "Hold", Procs: 1, Walltime: 600, Queued: at(180)}},
	}
	reservations := api.Reservations{Now: at(60), Reservations: []api.Reservation{
		{ID: "2", Kind: api.ReservedByJob, Start: at(138 * 3600), End: at(234 * 3600), Nodes: []api.Allotment{{Procs: 64}}},
	}}
	got := printed(func(s *session) {
		queueView{s, schedule, false}.overview()
		s.printReservations(reservations, false)
		_ = s.printStart(api.Outlook{Now: at(240), ScheduledJob: schedule.Idle[0], Estimate: &api.Estimate{Start: at(7200)}})
	})
	if diff := cmp.Diff(`ACTIVE JOBS--------------------
JOBNAME            USERNAME      STATE  PROC   REMAINING            STARTTIME

3                     alice    Running     2    00:09:30  Wed Oct 14 18:03:30
1                     alice    Running     8     1:56:00  Wed Oct 14 18:00:00

     2 Active Jobs      10 of   12 Processors Active (83.33%)
                         3 of    3 Nodes Active      (100.00%)

IDLE JOBS----------------------
JOBNAME            USERNAME      STATE  PROC     WCLIMIT            QUEUETIME

2                       bob       Idle    12  1:12:00:00  Wed Oct 14 18:02:00
5                     carol       Idle     8     1:00:00  Wed Oct 14 18:03:00

2 Idle Jobs

BLOCKED JOBS----------------
JOBNAME            USERNAME      STATE  PROC     WCLIMIT            QUEUETIME

4                     alice       Hold     1    00:10:00  Wed Oct 14 18:03:00

Total Jobs: 5   Active Jobs: 2   Idle Jobs: 2   Blocked Jobs: 1
Reservations

ReservationID       Type S       Start         End    Duration    N/P    StartTime

2                    Job I  5:17:59:00  9:17:59:00  4:00:00:00    1/64   Tue Oct 20 12:00:00

1 reservation located
job 2 requires 12 procs for 1:12:00:00
Earliest start in          1:56:00 on Wed Oct 14 20:00:00
Earliest completion in  1:13:56:00 on Fri Oct 16 08:00:00
Best Partition: DEFAULT
`, got); diff != "" {
		t.Error(diff)
	}
}
