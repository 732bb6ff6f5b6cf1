package maui

import (
	"cmp"
	"fmt"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func showq() cli.Command {
	return command("showq", "[-r | -i | -b] [-u USER] [-v]", `List the active jobs, the idle ones in the scheduler's order, and the blocked ones.

  showq -u alice
  showq -b -v`, func(s *session) error {
		running, idle, blocked := s.flag("r", "running", "only active jobs, in detail"), s.flag("i", "idle", "only idle jobs, in detail"), s.flag("b", "blocked", "only blocked jobs")
		user := s.Flags.StringP("user", "u", "", "only this `USER`'s jobs")
		verbose := s.flag("v", "verbose", "say why each job waits")
		if err := s.openReport(0, 0); err != nil {
			return err
		}
		all := !*running && !*idle && !*blocked
		asked := api.ScheduleQuery{User: *user, NoActive: !all && !*running, NoIdle: !all && !*idle, NoBlocked: !all && !*blocked}
		q, err := s.client.QuerySchedule(s.ctx, asked)
		if err != nil {
			return err
		}
		return report(s, q, func() {
			v := queueView{s, q, *verbose}
			if all {
				v.overview()
			}
			if *running {
				v.running()
			}
			if *idle {
				v.idle()
			}
			if *blocked {
				v.blocked()
			}
			if q.Paused != "" {
				s.printf("\nNOTE:  %s\n", q.Paused)
			}
		})
	})
}

type queueView struct {
	*session
	api.Schedule
	verbose bool
}

const queueRow = "%-18v %8s %10s %5v %11s  %19s\n"

func (v queueView) overview() {
	v.printf("ACTIVE JOBS--------------------\n"+queueRow+"\n", "JOBNAME", "USERNAME", "STATE", "PROC", "REMAINING", "STARTTIME")
	for _, j := range v.Active {
		v.printf(queueRow, j.ID, j.User, j.State, j.Procs, span(walltime(j)-j.Elapsed), date(j.Started))
	}
	v.printf("\n%6d Active Job%-1s    %4d of %4d Processors Active (%.2f%%)\n", len(v.Active), plural(len(v.Active)), v.ActiveProcs, v.Procs, percent(v.ActiveProcs, v.Procs))
	v.printf("%26d of %4d Nodes Active      (%.2f%%)\n\n", v.ActiveNodes, v.Nodes, percent(v.ActiveNodes, v.Nodes))
	v.waiting("IDLE JOBS----------------------", v.Idle)
	v.printf("\n%d Idle Job%s\n\n", total(v.Idle), plural(total(v.Idle)))
	v.waiting("BLOCKED JOBS----------------", v.Blocked)
	v.printf("\nTotal Jobs: %d   Active Jobs: %d   Idle Jobs: %d   Blocked Jobs: %d\n",
		len(v.Active)+total(v.Idle)+total(v.Blocked), len(v.Active), total(v.Idle), total(v.Blocked))
}

// total counts an array as its waiting elements.
func total(jobs []api.ScheduledJob) (n int) {
	for _, j := range jobs {
		n += max(1, j.Elements)
	}
	return n
}

func (v queueView) waiting(title string, jobs []api.ScheduledJob) {
	v.printf("%s\n"+queueRow+"\n", title, "JOBNAME", "USERNAME", "STATE", "PROC", "WCLIMIT", "QUEUETIME")
	for _, j := range jobs {
		v.printf(queueRow, j.ID, j.User, j.State, j.Procs, span(walltime(j)), date(j.Queued))
		v.why(j)
	}
}

func (v queueView) why(j api.ScheduledJob) {
	if v.verbose {
		v.printf("    %s\n", j.Why)
	}
}

func (v queueView) blocked() {
	v.waiting("BLOCKED JOBS----------------", v.Blocked)
	v.printf("\nJobs: %d\n", total(v.Blocked))
}

func (v queueView) running() {
	const row = "%18v %1s %3s %6s %8s %2s %9s %8s %10s %5v %11s  %19s\n"
	v.printf(row+"\n", "JobName", "S", "Par", "Effic", "XFactor", "Q", "User", "Group", "MHost", "Procs", "Remaining", "StartTime")
	for _, j := range v.Active {
		efficiency := fmt.Sprintf("%.2f", percent(float64(j.CPU), float64(j.Elapsed)*float64(j.Procs)))
		v.printf(row, j.ID, j.State[:1], fmt.Sprintf("%.3s", cmp.Or(j.Partition, "-")), efficiency, fmt.Sprintf("%.1f", j.XFactor), shortQOS(j),
			j.User, j.Group, j.Nodes[0].Node, j.Procs, span(walltime(j)-j.Elapsed), date(j.Started))
	}
	v.printf("\n%6d Jobs   %5d of %5d Processors Active (%.2f%%)\n", len(v.Active), v.ActiveProcs, v.Procs, percent(v.ActiveProcs, v.Procs))
}

func (v queueView) idle() {
	const row = "%18v%1s %10v %8s %2s %9s %8s %6v %11s %9s  %19s\n"
	v.printf(row+"\n", "JobName", "", "Priority", "XFactor", "Q", "User", "Group", "Procs", "WCLimit", "Class", "SystemQueueTime")
	var backlog float64
	for _, j := range v.Idle {
		mark := ""
		if j.Reserved {
			mark = "*"
		}
		v.printf(row, j.ID, mark, j.Priority, fmt.Sprintf("%.1f", j.XFactor), shortQOS(j), j.User, j.Group, j.Procs, span(walltime(j)), j.Queue, date(j.Since))
		v.why(j)
		backlog += procHours(j)
	}
	v.printf("\nJobs: %d  Total Backlog:  %.2f ProcHours  (%.2f Hours)\n", total(v.Idle), backlog, backlog/float64(max(1, v.Procs)))
}

func procHours(j api.ScheduledJob) float64 {
	return float64(max(1, j.Elements)*j.Procs) * walltime(j).Std().Hours()
}

func shortQOS(j api.ScheduledJob) string { return fmt.Sprintf("%.2s", cmp.Or(j.QOS, "-")) }
