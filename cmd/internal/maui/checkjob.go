package maui

import (
	"cmp"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func checkjob() cli.Command {
	return command("checkjob", "[-v] [-A] JOB...", `Show a job as the scheduler sees it: why it waits, and when it should start.

  checkjob 41
  checkjob -v '42[7]'`, func(s *session) error {
		verbose := s.flag("v", "verbose", "show how its priority adds up, and the nodes planned for it")
		attributes := s.flag("A", "attributes", "print one line of NAME=value")
		if err := s.openReport(1, anyNumber); err != nil {
			return err
		}
		return s.eachOutlook(s.operands, func(o api.Outlook) error {
			if *attributes {
				s.printAttributes(o)
			} else {
				s.printJob(o, *verbose)
			}
			return nil
		})
	})
}

func (s *session) eachOutlook(ids []string, text func(api.Outlook) error) error {
	return eachJob(ids, func(id string) error {
		o, err := s.client.Outlook(s.ctx, id)
		switch {
		case err != nil:
			return err
		case s.json:
			return cli.PrintJSON(s.Stdout, o)
		}
		return text(o)
	})
}

func (s *session) printAttributes(o api.Outlook) {
	s.printf("NAME=%s;STATE=%s;UNAME=%s;GNAME=%s;RCLASS=%s;QOS=%s;WCLIMIT=%d;QUEUETIME=%d;STARTTIME=%d;TASKS=%d;PRIORITY=%d\n",
		o.ID, o.State, o.User, o.Group, o.Queue, cmp.Or(o.QOS, defaultName), walltime(o.ScheduledJob), o.Queued.Unix(), max(0, o.Started.Unix()), o.Procs, o.Priority)
}

func (s *session) printJob(o api.Outlook, verbose bool) {
	s.printf("\nchecking job %s\n\n", o.ID)
	s.printIdentity(o)
	s.printf("Total Tasks: %d\n\n", o.Procs)
	if o.Elements > 0 {
		s.printf("Waiting Elements: %d\n", o.Elements)
	}
	var asked []string
	for name, text := range o.Resources.All() {
		asked = append(asked, name+"="+text)
	}
	s.printf("Resources: %s\n", cmp.Or(strings.Join(asked, "  "), none))
	s.printCharge(o)
	for _, set := range o.Set {
		s.printf("Rule %s set %s=%s\n", set.Rule, set.Name, set.Value)
	}
	if o.Nodes != nil {
		s.printf("Allocated Nodes:\n%s\n", allotted(o.Nodes))
	}
	var held []string
	for _, n := range o.Nodes {
		if !n.Resources.IsZero() {
			held = append(held, n.Node+":"+n.Resources.String())
		}
	}
	if held != nil {
		s.printf("Allocated Resources:\n%s\n", bracketed(held))
	}
	s.printf("\nStartCount: %d\nFlags:       %s\n", o.Starts, cmp.Or(strings.Join(o.Flags, " "), none))
	if o.Holds != nil {
		s.printf("Holds:   ")
		for _, hold := range o.Holds {
			s.printf(" %s", strings.ToUpper(hold[:1])+hold[1:])
		}
		s.printf("\n")
	}
	if o.Comment != "" && (o.Reason == nil || o.Starts > 0) {
		s.printf("Messages:  %s\n", o.Comment)
	}
	if o.ExitStatus != nil {
		s.printf("Completion Code: %d\n", *o.ExitStatus)
	}
	s.printReservation(o)
	if o.Reason == nil {
		s.printf("PE:  %.2f\n", o.Equivalents)
		return
	}
	s.printf("PE:  %.2f  StartPriority:  %d\n", o.Equivalents, o.Priority)
	s.printWait(o, verbose)
}

func (s *session) printIdentity(o api.Outlook) {
	if o.State == "Deferred" {
		s.printf("State: Idle  EState: Deferred\n")
	} else {
		s.printf("State: %s\n", o.State)
	}
	account := ""
	if o.Account != "" {
		account = "  account:" + o.Account
	}
	s.printf("Creds:  user:%s  group:%s%s  class:%s  qos:%s\n", o.User, o.Group, account, o.Queue, cmp.Or(o.QOS, defaultName))
	if len(o.CountsAgainst) > 0 {
		s.printf("Also counts against: %s\n", strings.Join(o.CountsAgainst, ", "))
	}
	s.printf("WallTime: %s of %s\nSubmitTime: %s\n", span(o.Elapsed), span(walltime(o.ScheduledJob)), date(o.Queued))
	if waited := cmp.Or(o.Started, o.Now); o.Reason != nil || !o.Started.IsZero() {
		s.printf("  (Time Queued  Total: %s  Eligible: %s)\n", span(max(0, between(o.Queued, waited))), span(max(0, between(cmp.Or(o.Since, o.Queued), waited))))
	}
	if s.printf("\n"); !o.Started.IsZero() {
		s.printf("StartTime: %s\n", date(o.Started))
	}
}

func (s *session) printReservation(o api.Outlook) {
	start := -o.Elapsed
	switch {
	case o.Reserved && !o.Estimate.Start.IsZero():
		start = between(o.Now, o.Estimate.Start)
	case o.State != "Running" || o.Started.IsZero():
		return
	}
	length := walltime(o.ScheduledJob)
	s.printf("Reservation '%s' (%s -> %s  Duration: %s)\n", o.ID, span(start), span(start+length), span(length))
}

func (s *session) printWait(o api.Outlook, verbose bool) {
	if verbose {
		for _, f := range o.Factors {
			s.printf("  %-32s %12s x %-6s = %s\n", f.Component+"."+f.Name, number(f.Value), number(f.Weight), number(f.Points))
		}
	}
	if order := o.Order(); order != "" {
		s.printf("%s\n", order)
	}
	s.printf("\nJob is waiting because %s.\n", o.Why)
	if e := o.Estimate; e.Start.IsZero() {
		s.printf("Estimated start: unknown (%s)\n", e.Basis)
	} else {
		s.printf("Estimated start: %s, in %s (%s)\n", date(e.Start), until(o.Now, e.Start), e.Basis)
	}
	if likely := o.Estimate.Likely; !likely.IsZero() {
		s.printf("Likely start: %s, in %s (if jobs run as long as their users' last ones)\n", date(likely), until(o.Now, likely))
	}
	if verbose && len(o.Estimate.Nodes) > 0 {
		s.printf("Planned Nodes:\n%s\n", allotted(o.Estimate.Nodes))
	}
}

func showstart() cli.Command {
	return command("showstart", "JOB...", `Estimate when a job starts, if every job uses its whole walltime and no other arrives.
The likely start assumes instead that jobs run as long as their users' last ones did.
Neither is a promise: a job that goes ahead of it makes it later.

  showstart 41`, func(s *session) error {
		if err := s.openReport(1, anyNumber); err != nil {
			return err
		}
		return s.eachOutlook(s.operands, s.printStart)
	})
}

func (s *session) printStart(o api.Outlook) error {
	start, length := o.Started, walltime(o.ScheduledJob)
	switch {
	case o.Estimate != nil && o.Estimate.Start.IsZero():
		s.printLikelyStart(o)
		return api.Errorf(api.BadState, "cannot determine a start time: %s", o.Estimate.Basis)
	case o.Estimate != nil:
		start, o.Partition = o.Estimate.Start, o.Estimate.Partition
	case o.State == "Completed" || start.IsZero():
		return api.Errorf(api.BadState, "it has no start left to wait for")
	}
	end := start.Add(length.Std())
	s.printf("job %s requires %d proc%s for %s\n", o.ID, o.Procs, plural(o.Procs), span(length))
	s.printf("Earliest start in      %11s on %s\n", until(o.Now, start), date(start))
	s.printf("Earliest completion in %11s on %s\n", until(o.Now, end), date(end))
	s.printf("Best Partition: %s\n", cmp.Or(o.Partition, defaultName))
	s.printLikelyStart(o)
	return nil
}

// printLikelyStart follows Maui's lines. Its words differ from theirs, so that a script's search for "start in" finds one line.
func (s *session) printLikelyStart(o api.Outlook) {
	if o.Estimate != nil && !o.Estimate.Likely.IsZero() {
		s.printf("Likely start:          %11s on %s\n", until(o.Now, o.Estimate.Likely), date(o.Estimate.Likely))
	}
}
