package maui

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func subjectKinds() []string { return []string{"user", "group", "account", "queue", "qos"} }

// usage is about the credentials of some kinds: those named, or all.
func (s *session) usage(kinds []string) (api.Usage, error) {
	u, err := s.client.Usage(s.ctx)
	if err != nil {
		return u, err
	}
	u.Subjects = slices.DeleteFunc(u.Subjects, func(c api.Subject) bool {
		return !slices.Contains(kinds, c.Kind) || len(s.operands) > 0 && !slices.Contains(s.operands, c.Name)
	})
	for _, name := range s.operands {
		if !slices.ContainsFunc(u.Subjects, func(c api.Subject) bool { return c.Name == name }) {
			return u, fmt.Errorf("%s '%s' has neither settings nor usage", strings.Join(kinds, " or "), name)
		}
	}
	return u, nil
}

func (s *session) diagnoseCredentials(kinds []string) error {
	u, err := s.usage(kinds)
	if err != nil {
		return err
	}
	return report(s, u, func() {
		const row = "%-18s %-7s %10v %10s %5v %6v  %s\n"
		s.printf(row+"\n", "Name", "Kind", "Priority", "QDef", "Jobs", "Procs", "Settings")
		for _, c := range u.Subjects {
			terms := slices.Concat(c.Flags, settings("", spec.Grants{AllowQOS: c.AllowQOS, OnlyQOS: c.OnlyQOS}), settings("", c.Terms), settings("userLimits.", c.UserLimits))
			s.printf(row, c.Name, c.Kind, c.Priority, cmp.Or(c.QOS, none), c.RunningJobs, c.RunningProcs, cmp.Or(strings.Join(terms, " "), none))
		}
		s.printAccountTree(u.Subjects)
		s.printBalances(u)
	})
}

func (s *session) printBalances(u api.Usage) {
	rows := [][]string{{"Account", "Period", "Budget", "Spent", "Reserved", "Balance", "Renews"}}
	for _, c := range u.Subjects {
		if b := c.Balance; b != nil {
			hours := func(x float64) string { return fmt.Sprintf("%.*f", 2+2*int(min(1, 1/b.Hours)), x) } // more digits for a budget of minutes
			rows = append(rows, []string{c.Name, b.Period, hours(b.Hours), hours(b.Spent), hours(b.Reserved), hours(b.Left), date(b.Renews)})
		}
	}
	if len(rows) > 1 {
		unit := job.MeasureProcHours
		if u.Priced {
			unit = job.MeasureCharge
		}
		s.printf("\nBudgets, in %s\n\n", unit)
		s.table(rows)
	}
}

func (s *session) diagnoseFairshare() error {
	u, err := s.usage(subjectKinds())
	if err != nil {
		return err
	}
	return report(s, u, func() {
		f := u.Fairshare
		s.printf("FairShare Information\n\nDepth: %d intervals   Interval Length: %s   Decay Rate: %.2f\n\n", f.Depth, span(f.Window), f.Decay)
		s.printf("FS Policy: %s\n\n", map[string]string{spec.ChargePrices: "CHARGE", spec.ChargeProcs: "DEDICATEDPS", spec.ChargeEquivalents: "DEDICATEDPES", spec.ChargeCPU: "UTILIZEDPS"}[f.Charge])
		s.fairshareRow(u, "FSInterval", "%   ", "Target", func(age int) string { return fmt.Sprint(age) })
		s.fairshareRow(u, "FSWeight", dashes, dashes, func(age int) string { return fmt.Sprintf("%.4f", math.Pow(f.Decay, float64(age))) })
		s.fairshareRow(u, "TotalUsage", "100.00", dashes, func(age int) string { return fmt.Sprintf("%.1f", u.Windows[age]/3600) })
		kind := ""
		for _, c := range u.Subjects {
			if c.Name == spec.Each || c.Windows == nil && c.Level == nil && c.Fairshare == (spec.Share{}) {
				continue
			}
			if c.Kind != kind {
				kind = c.Kind
				s.printf("\n%s\n-------------\n", cmp.Or(map[string]string{"account": "ACCT", "queue": "CLASS"}[kind], strings.ToUpper(kind)))
			}
			s.printShare(u, c)
		}
		s.printAccountTree(u.Subjects)
	})
}

const dashes = "-------"

func (s *session) fairshareRow(u api.Usage, name, used, target string, window func(age int) string) {
	s.printf("%-14s %7s %7s", name, used, target)
	for age := range u.Windows {
		s.printf(" %7s", window(age))
	}
	s.printf("\n")
}

// printShare marks a credential that is more than five points from its share, and a floor, ceiling or cap by Maui's signs.
func (s *session) printShare(u api.Usage, c api.Subject) {
	share, name := c.Fairshare, c.Name
	if c.Level != nil { // the table is in percent of the cluster
		parent := c.Level.ClusterTarget / c.Level.Target
		share = spec.Share{Target: c.Level.ClusterTarget, Floor: share.Floor * parent, Ceiling: share.Ceiling * parent, Cap: share.Cap}
	}
	var targets []string
	for i, value := range []float64{share.Target, share.Floor, share.Ceiling, share.Cap} {
		if value > 0 {
			targets = append(targets, fmt.Sprintf("%.2f%s", value, []string{"", "+", "-", "%"}[i]))
		}
	}
	if target := cmp.Or(share.Target, share.Floor, share.Ceiling); target > 0 && math.Abs(c.Percent-target) > 5 {
		name += "*"
	}
	s.fairshareRow(u, name, fmt.Sprintf("%.2f", c.Percent), cmp.Or(strings.Join(targets, ","), dashes), func(age int) string {
		if c.Windows == nil || c.Windows[age] == 0 {
			return dashes
		}
		return fmt.Sprintf("%.2f", percent(c.Windows[age], u.Windows[age]))
	})
}
