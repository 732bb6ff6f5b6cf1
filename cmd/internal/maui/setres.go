package maui

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

func setres() cli.Command {
	return command("setres", "[-s START] [-e END | -d DURATION] [options] HOSTS", `Keep nodes for some jobs, or for none.

HOSTS is ALL, TASKS==N for any N nodes, or a list of names, ranges and regular expressions, which match whole names.
A time is [HH[:MM[:SS]]][_MO[/DD[/YY]]], 2027-01-05T20:00, or +DURATION from now. One that is past means its next occurrence.
A duration is [[[DD:]HH:]MM:]SS, as in qsub. Lists are separated by colons or commas.

  setres -s 12:00_10/18 -e 12:00_10/20 -n maint ALL
  setres -d 2:00:00 -u alice:bob 'n[01-04]'`, func(s *session) error {
		var ask api.NewReservation
		var when timeframe
		s.Flags.StringVarP(&when.start, "start", "s", "", "when it begins; now by default")
		s.Flags.StringVarP(&when.end, "end", "e", "", "when it ends; never by default")
		s.Flags.StringVarP(&when.duration, "duration", "d", "", "how long it lasts")
		s.Flags.StringVarP(&ask.Name, "name", "n", "", "the `NAME` in its id")
		s.listFlag(&ask.Users, "u", "users", "admit these `USERS`")
		s.listFlag(&ask.Groups, "g", "groups", "admit these `GROUPS`")
		s.listFlag(&ask.Accounts, "a", "accounts", "admit these `ACCOUNTS`")
		s.listFlag(&ask.Queues, "c", "classes", "admit these `QUEUES`")
		s.listFlag(&ask.QOS, "q", "qos", "admit these `QOS`")
		s.listFlag(&ask.Properties, "f", "features", "only nodes with these `PROPERTIES`")
		s.Flags.FuncP("resources", "r", "`PROCS=N` keeps only N processors on each node", func(text string) (err error) {
			count, isProcs := strings.CutPrefix(strings.ToUpper(text), "PROCS=")
			if ask.Procs, err = strconv.Atoi(count); !isProcs || err != nil || ask.Procs < 1 {
				return errors.New("a reservation keeps whole nodes, or PROCS=N on each")
			}
			return nil
		})
		err := s.openReport(1, anyNumber)
		if err != nil {
			return err
		}
		if ask.Start, ask.End, err = when.resolve(time.Now()); err != nil {
			return err
		}
		if err := s.chooseHosts(&ask, strings.Join(s.operands, ",")); err != nil {
			return err
		}
		made, err := s.client.Reserve(s.ctx, &ask)
		if err != nil {
			return fmt.Errorf("cannot create reservation (%s)", cause(err))
		}
		return report(s, made, func() { s.printReserved(made) })
	})
}

// listFlag splits at blanks too, except for groups, which have names like "domain users".
func (s *session) listFlag(list *[]string, letter, name, help string) {
	s.Flags.FuncP(name, letter, help, func(text string) error {
		separates := func(c rune) bool { return c == ':' || c == ',' || c == ' ' && name != "groups" }
		for item := range strings.FieldsFuncSeq(text, separates) {
			*list = append(*list, strings.TrimSpace(item))
		}
		return nil
	})
}

func (s *session) chooseHosts(ask *api.NewReservation, expression string) (err error) {
	if expression == all {
		return nil
	}
	for _, prefix := range []string{"TASKS==", "TASKS>="} {
		if count, found := strings.CutPrefix(expression, prefix); found {
			if ask.Count, err = strconv.Atoi(count); err != nil || ask.Count < 1 {
				return fmt.Errorf("%s takes a number of nodes, not %.40q", prefix, count)
			}
			return nil
		}
	}
	ask.Hosts, err = s.matchHosts(expression)
	return err
}

// matchHosts finds the compute nodes of a list of names, ranges and regular expressions.
func (s *session) matchHosts(expression string) ([]string, error) {
	list, err := s.client.Nodes(s.ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, n := range list.Nodes {
		if !n.Timeshared && !n.Draining {
			names = append(names, n.Name)
		}
	}
	return matchNames(expression, names)
}

func matchNames(expression string, names []string) (hosts []string, err error) {
	known := map[string]bool{}
	for _, name := range names {
		known[name] = true
	}
	for _, item := range splitOutsideBrackets(expression) {
		listed, err := hostlist.Expand(item)
		unknown := func(name string) bool { return !known[name] }
		missing, found := slices.IndexFunc(listed, unknown), slices.DeleteFunc(slices.Clone(listed), unknown)
		if err != nil || missing >= 0 {
			matched, err := matchWhole(item, "node", names)
			// n[01-20] with a host missing is a slip, not a regular expression for n0, n1 and n2.
			if len(found) > 0 && !slices.Equal(found, matched) {
				return nil, fmt.Errorf("cannot locate node '%s' of '%s'", listed[missing], item)
			}
			if found = matched; err != nil {
				return nil, err
			}
		}
		hosts = append(hosts, found...)
	}
	return hosts, nil
}

func splitOutsideBrackets(text string) (items []string) {
	depth, from := 0, 0
	for i, c := range text + "," {
		switch {
		case strings.ContainsRune("[({", c):
			depth++
		case strings.ContainsRune("])}", c):
			depth--
		case c == ',' && (depth == 0 || i == len(text)):
			items, from = append(items, strings.TrimSpace(text[from:i])), i+1
		}
	}
	return items
}

func (s *session) printReserved(made api.Reserved) {
	r := made.Reservation
	s.printf("reservation created\n\nreservation '%s' created on %d node%s (%d task%s)\n", r.ID, len(r.Nodes), plural(len(r.Nodes)), procsOf(r.Nodes), plural(procsOf(r.Nodes)))
	for _, n := range r.Nodes {
		s.printf("%s:%d\n", n.Node, n.Procs)
	}
	s.printf("\nStart:    %s\nEnd:      %s\nDuration: %s\nAdmits:   %s\n", fullDate(r.Start), fullDate(r.End), until(r.Start, r.End), admitted(r))
	for _, j := range made.Jobs {
		s.printf("WARNING:  job %s of %s overlaps it: it may run on %s until %s\n", j.ID, j.User, allotted(j.Nodes), fullDate(j.End))
	}
	for _, id := range made.Reservations {
		s.printf("WARNING:  reservation %s overlaps it\n", id)
	}
}
