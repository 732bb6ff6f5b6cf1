package maui

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// printCharge is checkjob's account of what a job costs.
func (s *session) printCharge(o api.Outlook) {
	c := o.Charge
	if c == nil {
		return
	}
	s.printf("Charge: %s an hour", figure(c.Rate))
	if c.Items != nil {
		s.printf(" (%s)", breakdown(c))
	}
	if limit := o.Resources.Walltime; limit > 0 && o.State != "Completed" {
		s.printf("; up to %s for its walltime", figure(c.Rate*limit.Std().Hours()))
	}
	if o.Starts > 0 {
		s.printf("; %s charged", figure(c.Spent))
	}
	s.printf("\n")
}

func breakdown(c *api.Charge) string {
	var parts []string
	for _, item := range c.Items {
		amount := figure(item.Amount) + " " + item.Resource
		switch {
		case item.IsSize:
			amount = figure(item.Amount) + "gb of " + item.Resource
		case item.Resource == "processor" || item.Resource == "GPU":
			amount += plural(int(item.Amount))
		}
		parts = append(parts, amount+" at "+figure(item.Price))
	}
	text := strings.Join(parts, " + ")
	for _, f := range c.Factors {
		text += fmt.Sprintf(", times %s for %s", figure(f.Factor), f.Subject)
	}
	return text
}

func figure(x float64) string { return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64) }
