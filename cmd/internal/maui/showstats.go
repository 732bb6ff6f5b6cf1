package maui

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func showstats() cli.Command {
	return command("showstats", "[-u | -g | -a | -c | -q | -n] [NAME...]", `Show what has run since the cluster was set up, in all or by credential.

  showstats
  showstats -a`, func(s *session) error {
		var kinds []string
		for i, kind := range subjectKinds() {
			s.Flags.BoolFuncP(kind, "ugacq"[i:i+1], "by "+kind, func(string) error { kinds = append(kinds, kind); return nil })
		}
		nodes := s.flag("n", "nodes", "the nodes as they are now")
		s.flag("s", "scheduler", "in all, which is the default")
		s.flag("v", "verbose", "the reports are always in full")
		switch err := s.openReport(0, anyNumber); {
		case err != nil:
			return err
		case *nodes:
			return s.diagnoseNodes()
		case kinds != nil:
			return s.statsBy(kinds)
		case len(s.operands) > 0:
			return s.Misuse("say what kind of name %.80q is", s.operands[0])
		}
		return s.statsInAll()
	})
}

// statistics is the cluster as a whole.
type statistics struct {
	ActiveJobs  int        `json:"activeJobs"`
	IdleJobs    int        `json:"idleJobs"`
	BlockedJobs int        `json:"blockedJobs"`
	ActiveProcs int        `json:"activeProcs"`
	Procs       int        `json:"procs"`
	Backlog     float64    `json:"backlogProcHours"`
	Totals      api.Totals `json:"totals"`
}

func (s *session) statsInAll() error {
	q, err := s.client.QuerySchedule(s.ctx, api.ScheduleQuery{Totals: true, NoActive: true, NoIdle: true, NoBlocked: true})
	if err != nil {
		return err
	}
	u, err := s.client.Usage(s.ctx)
	if err != nil {
		return err
	}
	if q.Totals == nil {
		return errors.New("the server is older than this command, and gives no totals")
	}
	st := statistics{q.Totals.Active, q.Totals.Idle, q.Totals.Blocked, q.ActiveProcs, q.Procs, q.Totals.Backlog, sumOfQueues(u)}
	return report(s, st, func() {
		t := st.Totals
		line := func(label, format string, args ...any) {
			s.printf("%-36s %s\n", label+":", fmt.Sprintf(format, args...))
		}
		line("Eligible/Idle Jobs", "%d/%d", st.IdleJobs, st.IdleJobs+st.BlockedJobs)
		line("Active Jobs", "%d", st.ActiveJobs)
		line("Completed Jobs", "%d", t.Jobs)
		line("Avg/Max QTime (Hours)", "%.2f/%.2f", mean(t.Wait, t.Jobs)/3600, t.MaxWait/3600)
		line("Avg/Max XFactor", "%.2f/%.2f", mean(t.XFactor, t.Jobs), t.MaxXFactor)
		line("Dedicated ProcHours", "%.2f", t.ProcSeconds/3600)
		line("Current Active/Total Procs", "%d/%d (%.2f%%)", st.ActiveProcs, st.Procs, percent(st.ActiveProcs, st.Procs))
		line("Avg WallClock Accuracy", "%.2f%%", 100*mean(t.Accuracy, t.Timed))
		line("Avg Job Proc Efficiency", "%.2f%%", percent(t.CPU, t.ProcSeconds))
		line("Est Backlog", "%.2f ProcHours (%s)", st.Backlog, span(resource.Duration(3600*mean(st.Backlog, int64(st.Procs)))))
	})
}

// sumOfQueues is the totals of all jobs, since each has one queue.
func sumOfQueues(u api.Usage) (sum api.Totals) {
	for _, c := range u.Subjects {
		if t := c.Totals; c.Kind == "queue" {
			sum.Jobs, sum.Timed, sum.Accuracy = sum.Jobs+t.Jobs, sum.Timed+t.Timed, sum.Accuracy+t.Accuracy
			sum.ProcSeconds, sum.CPU = sum.ProcSeconds+t.ProcSeconds, sum.CPU+t.CPU
			sum.Wait, sum.MaxWait = sum.Wait+t.Wait, max(sum.MaxWait, t.MaxWait)
			sum.XFactor, sum.MaxXFactor = sum.XFactor+t.XFactor, max(sum.MaxXFactor, t.MaxXFactor)
		}
	}
	return sum
}

func mean(sum float64, n int64) float64 { return sum / float64(max(1, n)) }

func (s *session) statsBy(kinds []string) error {
	u, err := s.usage(kinds)
	if err != nil {
		return err
	}
	u.Subjects = slices.DeleteFunc(u.Subjects, func(c api.Subject) bool { return c.Name == spec.Each })
	return report(s, u, func() {
		rows := [][]string{strings.Fields(strings.Join(kinds, "/") + " Active Procs Completed PHDed FSUse FSTgt AvgXF MaxXF AvgQH Effic WCAcc")}
		for _, c := range u.Subjects {
			t, share := c.Totals, c.Fairshare
			row := []string{c.Name, fmt.Sprint(c.RunningJobs), fmt.Sprint(c.RunningProcs), fmt.Sprint(t.Jobs)}
			for _, x := range []float64{
				t.ProcSeconds / 3600, c.Percent, max(share.Target, share.Floor, share.Ceiling), mean(t.XFactor, t.Jobs), t.MaxXFactor,
				mean(t.Wait, t.Jobs) / 3600, percent(t.CPU, t.ProcSeconds), 100 * mean(t.Accuracy, t.Timed),
			} {
				row = append(row, fmt.Sprintf("%.2f", x))
			}
			rows = append(rows, row)
		}
		s.table(rows)
		s.printBalances(u)
	})
}
