package whatif

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"github.com/torsion-hpc/torsion/runtime/sim"
)

//go:embed page.html
var pageTemplate string

// page is the HTML report. Without a replay to compare with, it has only the After of everything.
type page struct {
	Trace, Before, After    string
	Jobs, Refused           int
	Measures                []string
	Overall                 row
	Tables                  []table
	Charts                  []chart
	Gains, Losses, Refusals []string
	Unknowns                []string
}

type table struct {
	Title string
	Rows  []row
}

type row struct {
	Name  string
	Jobs  int
	Cells []cell
	// BeforeBar and AfterBar are the mean wait, in percent of the table's longest.
	BeforeBar, AfterBar float64
}

type cell struct{ Before, After, Change, Verdict string }

func (s *simulation) page(w io.Writer, o outcome) error {
	c, results := o.Comparison, []*sim.Result{o.Result}
	p := page{Trace: s.trace, After: s.config + " (" + o.Policy + ")", Jobs: len(o.workload.Jobs), Unknowns: unknowns()}
	if c == nil {
		c = new(sim.Compare(o.Result, o.Result))
	} else {
		p.Before, results = s.against+" ("+o.Against.Policy+")", []*sim.Result{o.Result, o.Against}
	}
	p.Refused, p.Refusals = c.Refused, refusals(c)
	p.Gains, p.Losses = gainsAndLosses(c)
	p.Charts = []chart{startedWithin(results), waitOverTime(o.workload, results)}
	for _, m := range measures() {
		p.Measures = append(p.Measures, m.name)
	}
	for _, part := range sections(c) {
		p.Tables = append(p.Tables, tableOf(part))
	}
	p.Overall, p.Tables = p.Tables[0].Rows[0], p.Tables[1:]
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, p)
}

func tableOf(part section) table {
	t, longest := table{Title: part.title}, 0.0
	for _, c := range part.changes {
		longest = max(longest, c.Before.MeanWait, c.After.MeanWait)
	}
	for _, c := range part.changes {
		r := row{Name: c.Name, Jobs: c.After.Jobs, BeforeBar: 100 * c.Before.MeanWait / cmp.Or(longest, 1), AfterBar: 100 * c.After.MeanWait / cmp.Or(longest, 1)}
		for _, m := range measures() {
			r.Cells = append(r.Cells, cellOf(m, m.of(c.Before), m.of(c.After)))
		}
		t.Rows = append(t.Rows, r)
	}
	return t
}

// noise is the change, as a ratio, below which a figure is not called better or worse.
const noise = 1.03

func cellOf(m measure, before, after float64) cell {
	c := cell{Before: m.show(before), After: m.show(after)}
	if before > 0 {
		c.Change = fmt.Sprintf("%+.0f%%", 100*(after/before-1))
	}
	switch {
	case m.name == "utilization":
	case after > before*noise:
		c.Verdict = "worse"
	case after*noise < before:
		c.Verdict = "better"
	}
	return c
}
