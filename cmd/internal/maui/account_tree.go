package maui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// printAccountTree prints nothing if the accounts form no tree.
func (s *session) printAccountTree(subjects []api.Subject) {
	rows := [][]string{{"Account", "Parent", "Shares", "Target", "Used", "Coordinators"}}
	for _, c := range subjects {
		l := c.Level
		if l == nil {
			continue
		}
		shares := "-"
		if c.Shares > 0 {
			shares = number(c.Shares)
		}
		rows = append(rows, []string{
			strings.Repeat("  ", l.Depth) + c.Name, cmp.Or(l.Parent, "-"), shares,
			fmt.Sprintf("%.2f", l.Target), fmt.Sprintf("%.2f", l.Used), cmp.Or(strings.Join(c.Coordinators, ","), "-"),
		})
	}
	if len(rows) > 1 {
		s.printf("\nThe tree of accounts, in percent of each one's parent\n\n")
		s.table(rows)
	}
}
