package maui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func showres() cli.Command {
	return command("showres", "[-n] [-g] [-v] [ID]", `List the reservations of running jobs, of waiting jobs, of operators and of the configuration.

  showres
  showres -n maint.0`, func(s *session) error {
		perNode, greppable := s.flag("n", "nodes", "one line for each node"), s.flag("g", "greppable", "with -n, repeat the node on each line")
		s.flag("r", "relative", "times relative to now, which is the default")
		s.flag("s", "summary", "one line for each reservation, which is the default")
		verbose := s.flag("v", "verbose", "show each one's nodes and whom it admits")
		if err := s.openReport(0, 1); err != nil {
			return err
		}
		list, err := s.reservations(s.operands, func(api.Reservation) bool { return true })
		if err != nil {
			return err
		}
		return report(s, list, func() {
			if *perNode {
				s.printByNode(list, *greppable)
			} else {
				s.printReservations(list, *verbose)
			}
		})
	})
}

// reservations lists the wanted ones among those named, or among all.
func (s *session) reservations(ids []string, wanted func(api.Reservation) bool) (api.Reservations, error) {
	list, err := s.client.Reservations(s.ctx)
	list.Reservations = slices.DeleteFunc(list.Reservations, func(r api.Reservation) bool {
		named := func(id string) bool {
			return id == r.ID || strings.HasPrefix(r.ID, id+".") || strings.HasPrefix(id, r.ID+".")
		}
		return !wanted(r) || len(ids) > 0 && !slices.ContainsFunc(ids, named)
	})
	if err == nil && len(ids) > 0 && len(list.Reservations) == 0 {
		err = fmt.Errorf("cannot locate reservation '%s'", ids[0])
	}
	return list, err
}

func reservationType(r api.Reservation) string {
	if r.Kind == api.ReservedByRun || r.Kind == api.ReservedByJob {
		return "Job"
	}
	return "User"
}

func jobState(r api.Reservation) string {
	return map[api.ReservationKind]string{api.ReservedByRun: "Running", api.ReservedByJob: "Idle"}[r.Kind]
}

func (s *session) printReservations(list api.Reservations, verbose bool) {
	const row = "%-18s %5s %1.1s %11s %11s %11s %4v/%-4v %s\n"
	s.printf("Reservations\n\n"+row+"\n", "ReservationID", "Type", "S", "Start", "End", "Duration", "N", "P", "StartTime")
	for _, r := range list.Reservations {
		s.printf(row, r.ID, reservationType(r), cmp.Or(jobState(r), "-"), until(list.Now, r.Start), until(list.Now, r.End), until(r.Start, r.End),
			len(r.Nodes), procsOf(r.Nodes), date(r.Start))
		if verbose {
			s.printf("    Nodes:  %s\n    Admits: %s\n", allotted(r.Nodes), admitted(r))
		}
	}
	s.printf("\n%d reservation%s located\n", len(list.Reservations), plural(len(list.Reservations)))
}

func (s *session) printByNode(list api.Reservations, greppable bool) {
	const row = "%20s %10s %18s %10s %4v %11s %11s  %19s\n"
	s.printf("reservations on %s\n\n"+row+"\n", date(list.Now), "NodeName", "Type", "ReservationID", "JobState", "Task", "Start", "Duration", "StartTime")
	split := byNode(list.Reservations)
	for _, name := range slices.SortedFunc(maps.Keys(split), hostlist.Compare) {
		for _, r := range split[name] {
			s.printf(row, name, reservationType(r), r.ID, cmp.Or(jobState(r), "N/A"), r.Nodes[0].Procs, until(list.Now, r.Start), until(r.Start, r.End), date(r.Start))
			if !greppable {
				name = ""
			}
		}
	}
	s.printf("\n%d node%s reserved\n", len(split), plural(len(split)))
}

func admitted(r api.Reservation) string {
	if reservationType(r) == "Job" {
		return "job " + r.ID + " of " + r.User
	}
	var parts []string
	for i, names := range [][]string{r.Users, r.Groups, r.Accounts, r.Queues, r.QOS} {
		if len(names) > 0 {
			parts = append(parts, subjectKinds()[i]+" "+strings.Join(names, ", "))
		}
	}
	if r.MaxWalltime > 0 {
		parts = append(parts, "any job of up to "+span(r.MaxWalltime))
	}
	return cmp.Or(strings.Join(parts, "; "), "nobody")
}

func releaseres() cli.Command {
	return command("releaseres", "ID...", `Release reservations that setres made.

  releaseres maint.0`, func(s *session) error {
		if err := s.open(1, anyNumber); err != nil {
			return err
		}
		var failures []error
		for _, id := range s.operands {
			if err := s.client.Unreserve(s.ctx, id); err != nil {
				failures = append(failures, errors.New(cause(err)))
			} else {
				s.printf("released User reservation '%s'\n", id)
			}
		}
		return errors.Join(failures...)
	})
}
