package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/chart"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/job"
)

type overview struct {
	*query.Summary
	Stocks []stock
	Causes []cause
	Rows   []queueRow
	Map    nodeMap

	Spans, Parts []choice
	Charts       []chart.Chart
}

type stock struct {
	Name string
	query.Stock
}

// cause is the jobs that wait under one rule.
type cause struct {
	Rule   job.Rule
	Words  string
	Blocks bool
	Jobs   int
	Width  format.Percent
}

type queueRow struct {
	Name, Note string
	*query.Tally
	Longest time.Duration
}

// causes says of several jobs what a job.Reason says of one.
var causes = map[job.Rule]string{
	job.RuleHeld:          "Held",
	job.RuleDependency:    "Depend on other jobs",
	job.RuleStartTime:     "Asked for a later start",
	job.RuleSlotLimit:     "Array at its slot limit",
	job.RuleRouting:       "In a routing queue",
	job.RulePaused:        "Scheduling is paused",
	job.RuleQueueStopped:  "Queue is stopped",
	job.RuleImpossible:    "Fit no configured node",
	job.RuleEligibleLimit: "Limit on eligible jobs",
	job.RuleHardLimit:     "Limit on running jobs",
	job.RuleSoftLimit:     "Over a soft limit",
	job.RuleBudget:        "Budget is used up",
	job.RuleFairshareCap:  "Over a fairshare cap",
	job.RuleNodesDown:     "Nodes are out of service",
	job.RuleOutdatedMoms:  "Nodes await an upgrade",
	job.RuleAsleep:        "Nodes are waking",
	job.RuleReboot:        "Nodes are rebooting",
	job.RuleBusy:          "Nodes are busy",
	job.RuleGres:          "Shared resource in use",
	job.RuleReservation:   "Nodes are reserved",
	job.RuleOwnWindow:     "Await their reservation",
	job.RuleBackfill:      "Would delay a job ahead",
	job.RuleBehind:        "Behind an earlier job",
	job.RulePreempting:    "Preempting other jobs",
	job.RuleNodeSet:       "Await one node set",
	job.RuleStarting:      "About to start",
}

func words(rule job.Rule) string { return cmp.Or(causes[rule], string(rule)) }

func (s *Site) overview(v visit) (*overview, error) {
	c, property := s.summary(), v.FormValue("property")
	o := &overview{
		Summary: c, Causes: causesOf(c), Rows: queueRows(c), Map: mapNodes(c.View, property, v.viewer.TotalsOnly),
		Stocks: []stock{{"Processors", c.All.Procs}, {"Nodes", c.All.Nodes}},
		Parts:  []choice{{"all nodes", v.with("property", ""), property == ""}},
	}
	if c.All.GPUs != (query.Stock{}) {
		o.Stocks = append(o.Stocks, stock{"GPUs", c.All.GPUs})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		o.Parts = append(o.Parts, choice{name, v.with("property", name), name == property})
	}
	present := c.All
	if property != "" {
		if present = c.Properties[property]; present == nil {
			return nil, problem{http.StatusNotFound, "No history is kept for this node property."}
		}
	}
	span, choices, err := v.spanChoices("hour")
	if err != nil {
		return nil, err
	}
	slots, err := samples.Read(s.store, span, c.Time)
	o.Spans, o.Charts = choices, chart.NewTrend(span, c.Time, slots, property, present).Charts()
	return o, err
}

func causesOf(c *query.Summary) (list []cause) {
	for rule, n := range c.Waiting {
		list = append(list, cause{Rule: rule, Words: words(rule), Blocks: job.Reason{Rule: rule}.Blocks(), Jobs: n})
	}
	slices.SortFunc(list, func(a, b cause) int { return cmp.Or(b.Jobs-a.Jobs, cmp.Compare(a.Rule, b.Rule)) })
	for i := range list {
		list[i].Width = max(1, format.PercentOf(list[i].Jobs, list[0].Jobs))
	}
	return list
}

func queueRows(c *query.Summary) (rows []queueRow) {
	for _, name := range slices.Sorted(maps.Keys(c.Queues)) {
		row := queueRow{Name: name, Tally: c.Queues[name]}
		switch q := c.Settings.Spec.Queues[name]; {
		case c.Settings.Draining[name]:
			row.Note = "draining"
		case !q.Started:
			row.Note = "stopped"
		case !q.Enabled:
			row.Note = "disabled"
		}
		if !row.Oldest.IsZero() {
			row.Longest = max(0, c.Time.Sub(row.Oldest))
		}
		rows = append(rows, row)
	}
	return rows
}
