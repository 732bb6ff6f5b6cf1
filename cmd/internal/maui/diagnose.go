package maui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// topic is one report of diagnose and mdiag, which differ only in two letters.
type topic struct {
	letter, name, help string
	show               func(*session) error
}

func topics(blocked, qos string) []topic {
	by := func(kinds ...string) func(*session) error {
		return func(s *session) error { return s.diagnoseCredentials(kinds) }
	}
	return []topic{
		{"p", "priority", "how each waiting job's priority adds up", (*session).diagnosePriority},
		{"f", "fairshare", "usage against targets", (*session).diagnoseFairshare},
		{"j", "jobs", "jobs", (*session).diagnoseJobs},
		{blocked, "blocked", "why jobs are blocked", (*session).diagnoseBlocked},
		{"n", "nodes", "nodes", (*session).diagnoseNodes},
		{"t", "partitions", "partitions and counted resources", (*session).diagnosePartitions},
		{"r", "reservations", "reservations", func(s *session) error { return s.diagnoseReservations(false) }},
		{"s", "standing", "standing reservations", func(s *session) error { return s.diagnoseReservations(true) }},
		{"u", "users", "users", by("user")},
		{"g", "groups", "groups", by("group")},
		{"a", "accounts", "accounts, with the balance of their budgets", by("account")},
		{"c", "classes", "queues", by("queue")},
		{qos, "qos", "qualities of service", by("qos")},
		{"L", "limits", "all credentials with their limits", by(subjectKinds()...)},
		{"S", "scheduler", "the scheduler's settings", (*session).listSettings},
	}
}

func diagnose() cli.Command { return diagnosis("diagnose", "q", "Q") }
func mdiag() cli.Command    { return diagnosis("mdiag", "b", "q") }

func diagnosis(name, blocked, qos string) cli.Command {
	return command(name, "TOPIC [NAME...]", "Report on one topic: for the named jobs, nodes, reservations or credentials, or for all.\n\n  "+name+" -p\n  "+name+" -a physics",
		func(s *session) error {
			var asked []topic
			for _, t := range topics(blocked, qos) {
				s.Flags.BoolFuncP(t.name, t.letter, t.help, func(string) error { asked = append(asked, t); return nil })
			}
			s.flag("v", "verbose", "the reports are always in full")
			if err := s.openReport(0, anyNumber); err != nil {
				return err
			}
			if len(asked) != 1 {
				return s.Misuse("choose one topic")
			}
			return asked[0].show(s)
		})
}

// jobs lists the named jobs, or all, among those that pick takes from the schedule.
func (s *session) jobs(factors bool, pick func(api.Schedule) []api.ScheduledJob) ([]api.ScheduledJob, time.Time, error) {
	q, err := s.client.Schedule(s.ctx, factors)
	if err != nil {
		return nil, q.Now, err
	}
	identity, err := s.client.Identity(s.ctx)
	if err != nil {
		return nil, q.Now, err
	}
	named, every := map[job.ID]bool{}, slices.Concat(q.Active, q.Idle, q.Blocked)
	for _, text := range s.operands {
		id, server, err := job.ParseID(text)
		if err != nil || !identity.AnswersTo(server) || !slices.ContainsFunc(every, func(j api.ScheduledJob) bool { return j.ID == id }) {
			return nil, q.Now, fmt.Errorf("cannot locate job '%s'", text)
		}
		named[id] = true
	}
	jobs := append([]api.ScheduledJob{}, pick(q)...)
	return slices.DeleteFunc(jobs, func(j api.ScheduledJob) bool { return len(named) > 0 && !named[j.ID] }), q.Now, nil
}

func (s *session) diagnoseJobs() error {
	jobs, now, err := s.jobs(false, func(q api.Schedule) []api.ScheduledJob { return slices.Concat(q.Active, q.Idle, q.Blocked) })
	if err != nil {
		return err
	}
	return report(s, jobs, func() {
		rows := [][]string{strings.Fields("Name State Par Proc QOS WCLimit R User Group Account QueuedTime Mem Class")}
		for _, j := range jobs {
			reserved := "0"
			if j.Reserved || j.Nodes != nil {
				reserved = "1"
			}
			rows = append(rows, []string{
				j.ID.String(), j.State, cmp.Or(j.Partition, all), fmt.Sprint(j.Procs), cmp.Or(j.QOS, defaultName), span(walltime(j)), reserved,
				j.User, j.Group, cmp.Or(j.Account, "-"), span(max(0, between(j.Queued, cmp.Or(j.Started, now)))), memory(j.Mem), j.Queue,
			})
		}
		s.table(rows)
	})
}

func (s *session) diagnoseBlocked() error {
	jobs, _, err := s.jobs(false, func(q api.Schedule) []api.ScheduledJob { return q.Blocked })
	if err != nil {
		return err
	}
	return report(s, jobs, func() {
		s.printf("Diagnosing blocked jobs (policylevel SOFT  partition ALL)\n\n")
		for _, j := range jobs {
			s.printf("job %s %s\n", j.ID, violation(j))
		}
	})
}

// violation is in Maui's words for the limits that Maui has.
func violation(j api.ScheduledJob) string {
	r := j.Reason
	level := map[job.Rule]string{job.RuleSoftLimit: "active SOFT", job.RuleHardLimit: "active HARD", job.RuleEligibleLimit: "idle HARD"}[r.Rule]
	limit := map[job.Measure]string{job.MeasureJobs: "MAXJOB", job.MeasureProcs: "MAXPROC", job.MeasureNodes: "MAXNODE"}[r.Measure]
	if level == "" || limit == "" {
		return "is blocked because " + j.Why
	}
	return fmt.Sprintf("violates %s %s limit of %s for %s  (R: %s, U: %s)", level, limit, number(r.Limit), r.Subject, number(r.Asked), number(r.Used+r.Planned))
}

func (s *session) diagnoseNodes() error {
	nodes, _, err := s.nodes(s.operands)
	if err != nil {
		return err
	}
	return report(s, nodes, func() {
		s.printf("diagnosing node table (%d node%s)\n", len(nodes), plural(len(nodes)))
		rows, states := [][]string{strings.Fields("Name State Procs Memory GPUs Par Load Res Features")}, map[string]int{}
		for _, n := range nodes {
			used := n.Dedicated
			states[n.State]++
			rows = append(rows, []string{
				n.Name, n.State, fmt.Sprintf("%d:%d", n.NP-used.Procs, n.NP), fmt.Sprintf("%d:%d", (n.Mem-used.Mem)>>20, n.Mem>>20),
				fmt.Sprintf("%d:%d", n.GPUs-used.GPUs, n.GPUs), cmp.Or(n.Partition, "-"), fmt.Sprintf("%.2f", n.Load.Average),
				fmt.Sprintf("%03d", len(n.Reservations)), bracketed(n.Properties),
			})
		}
		s.table(rows)
		s.printf("\nTotal Nodes: %d  (Active: %d  Idle: %d  Down: %d)\n", len(nodes), states["Running"]+states["Busy"]+states["Draining"], states["Idle"], states["Down"]+states["Drained"])
	})
}

func (s *session) diagnosePartitions() error {
	scheduler, err := s.client.Scheduler(s.ctx)
	if err != nil {
		return err
	}
	nodes, _, err := s.nodes(nil)
	if err != nil {
		return err
	}
	return report(s, scheduler, func() {
		procs, used := map[string]int{}, map[string]int{}
		for _, n := range nodes {
			procs[n.Partition] += n.NP
			used[n.Partition] += n.Dedicated.Procs
		}
		rows := [][]string{{"Partition", "Nodes", "Procs", "Dedicated"}}
		for _, name := range slices.Sorted(maps.Keys(scheduler.Partitions)) {
			rows = append(rows, []string{name, fmt.Sprint(len(scheduler.Partitions[name])), fmt.Sprint(procs[name]), fmt.Sprint(used[name])})
		}
		s.table(rows)
		rows = [][]string{{"GRes", "Configured", "Dedicated"}}
		for _, g := range scheduler.Gres {
			rows = append(rows, []string{g.Name, fmt.Sprint(g.Count), fmt.Sprint(g.InUse)})
		}
		if len(rows) > 1 {
			s.printf("\n")
			s.table(rows)
		}
	})
}

func (s *session) diagnoseReservations(standing bool) error {
	list, err := s.reservations(s.operands, func(r api.Reservation) bool { return !standing || r.Kind == api.ReservedStanding })
	if err != nil {
		return err
	}
	return report(s, list, func() { s.printReservations(list, true) })
}
