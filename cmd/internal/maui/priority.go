package maui

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
)

func (s *session) diagnosePriority() error {
	jobs, _, err := s.jobs(true, func(q api.Schedule) []api.ScheduledJob { return slices.Concat(q.Idle, q.Blocked) })
	if err != nil {
		return err
	}
	return report(s, jobs, func() {
		s.printf("diagnosing job priority information (partition: ALL)\n\n")
		s.table(priorityTable(jobs))
		s.printf("\n* indicates system prio set on job\n")
		if slices.ContainsFunc(jobs, func(j api.ScheduledJob) bool { return len(j.Accounts) > 0 }) {
			s.printf("Accounts take turns: of jobs with the same Cred, that of the account which has used least of its share goes first,\n" +
				"level by level. diagnose -f shows the tree.\n")
		}
		if slices.ContainsFunc(jobs, hasTurn) {
			s.printf("Users take turns: of jobs with the same Cred, that of the user with the fewest processors Held goes first, then\n" +
				"that of the one Served longest ago. + marks a user who goes first because nodes are draining for their job.\n")
		}
		if slices.ContainsFunc(jobs, isHeavy) {
			s.printf("Under responsive only heavy users take turns, and they go after the others.\n")
		}
		if slices.ContainsFunc(jobs, hasOwnPriority) {
			s.printf("Own is qsub -p, which orders only one user's jobs.\n")
		}
	})
}

func hasTurn(j api.ScheduledJob) bool        { return j.Turn != nil }
func isHeavy(j api.ScheduledJob) bool        { return j.Turn != nil && j.Turn.Heavy }
func hasOwnPriority(j api.ScheduledJob) bool { return j.OwnPriority != 0 }

// addColumn extends a priority table, whose first two rows are headings.
func addColumn(rows [][]string, jobs []api.ScheduledJob, name string, cell func(api.ScheduledJob) string) {
	rows[0] = append(rows[0], name)
	rows[1] = append(rows[1], "")
	for i, j := range jobs {
		rows[2+i] = append(rows[2+i], cell(j))
	}
}

func heldCell(j api.ScheduledJob) string {
	switch {
	case j.Turn == nil:
		return "-"
	case j.Turn.Kept:
		return fmt.Sprintf("%.1f+", j.Turn.Held)
	}
	return fmt.Sprintf("%.1f", j.Turn.Held)
}

func servedCell(j api.ScheduledJob) string {
	if j.Turn == nil || j.Turn.Served.IsZero() {
		return "never"
	}
	return date(j.Turn.Served)
}

// priorityColumn is a component, with the factors that count for some job.
type priorityColumn struct {
	api.Factor
	factors []api.Factor
}

func priorityColumns(jobs []api.ScheduledJob) (columns []priorityColumn) {
	if len(jobs) == 0 {
		return nil
	}
	for _, component := range jobs[0].Components {
		c := priorityColumn{Factor: component}
		for _, j := range jobs {
			for _, f := range j.Factors {
				if f.Component == c.Name && factor(c.factors, f.Name).Name == "" {
					c.factors = append(c.factors, f)
				}
			}
		}
		if c.factors != nil {
			columns = append(columns, c)
		}
	}
	return columns
}

func factor(factors []api.Factor, name string) api.Factor {
	if i := slices.IndexFunc(factors, func(f api.Factor) bool { return f.Name == name }); i >= 0 {
		return factors[i]
	}
	return api.Factor{}
}

// priorityTable has, as in Maui, each component's percentage of the priority, with its factors' values in brackets.
func priorityTable(jobs []api.ScheduledJob) [][]string {
	columns := priorityColumns(jobs)
	row := func(first, second string, component, each func(api.Factor) string) []string {
		cells := []string{first, second}
		for _, c := range columns {
			inner := make([]string, len(c.factors))
			for i, f := range c.factors {
				inner[i] = fmt.Sprintf("%5s", each(f))
			}
			cells = append(cells, component(c.Factor)+"("+strings.Join(inner, ":")+")")
		}
		return cells
	}
	weight := func(f api.Factor) string { return number(f.Weight) }
	rows := [][]string{row("Job", "PRIORITY*", mauiName, mauiName), row("             Weights", "--------", weight, weight)}
	for _, j := range jobs {
		sum, mark := 0.0, " "
		for _, c := range j.Components {
			sum += math.Abs(c.Points)
		}
		if j.SystemPriority {
			mark = "*"
		}
		rows = append(rows, row(j.ID.String(), fmt.Sprint(j.Priority, mark),
			func(c api.Factor) string {
				return fmt.Sprintf("%.1f", percent(math.Abs(factor(j.Components, c.Name).Points), sum))
			},
			func(f api.Factor) string { return fmt.Sprintf("%.1f", factor(j.Factors, f.Name).Value) }))
	}
	if slices.ContainsFunc(jobs, hasTurn) {
		addColumn(rows, jobs, "User", func(j api.ScheduledJob) string { return j.User })
		addColumn(rows, jobs, "Held", heldCell)
		addColumn(rows, jobs, "Served", servedCell)
	}
	if slices.ContainsFunc(jobs, hasOwnPriority) {
		addColumn(rows, jobs, "Own", func(j api.ScheduledJob) string { return fmt.Sprint(j.OwnPriority) })
	}
	return rows
}

func mauiName(f api.Factor) string {
	name := strings.TrimPrefix(f.Name, "fairshare")
	short := map[string]string{
		"": "FS", "credentials": "Cred", "service": "Serv", "resources": "Res", "account": "Accnt", "queue": "Class", "qos": "QOS",
		"queuetime": "QTime", "xfactor": "XFctr", "walltime": "WTime", "procseconds": "PS", "equivalents": "PE", "gpus": "GPU",
	}[strings.ToLower(name)]
	if short != "" {
		return short
	}
	return strings.ToUpper(name[:1]) + name[1:]
}
