package whatif

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

//go:embed page.html
var pageTemplate string

// page is the HTML report. Without a replay to compare with, it has only the After of everything.
type page struct {
	Trace, Before, After string
	Verdict              *verdict
	Settings             []string
	// Refused and Admitted count jobs, and Refusals and Admissions say why they were refused.
	Refused, Admitted    int
	Refusals, Admissions []string
	// Jobs is how many the log has, and RanBefore and RanAfter how many of them ran.
	Jobs, RanBefore, RanAfter int
	RanRating                 rating
	// JobsDiffer is whether any job is lost or won.
	JobsDiffer    bool
	Measures      []string
	Overall       row
	Tables        []table
	Charts        []chart
	Gains, Losses []string
	Savings       []string
	Estimates     []string
	Unknowns      []string
}

type table struct {
	Title string
	Rows  []row
}

type row struct {
	Name  string
	Jobs  int
	Cells []cell
	// JobChanges says how many jobs are lost or won, and Rating which.
	JobChanges string
	Rating     rating
	// BeforeBar and AfterBar are the mean wait, in percent of the table's longest.
	BeforeBar, AfterBar float64
}

// cell is a figure before and after. Both are empty if no job has it.
type cell struct {
	Before, After, Change string
	Rating                rating
}

func (s *simulation) page(w io.Writer, o outcome) error {
	c, results := o.Comparison, []*sim.Result{o.Result}
	p := page{Trace: s.trace, After: s.config + " (" + o.Policy + ")", Jobs: len(o.workload.Jobs), RanAfter: o.Jobs, Unknowns: unknowns()}
	if c == nil {
		c = new(sim.Compare(o.Result, o.Result))
		p.Refused, p.Refusals = o.Refused, causes(o.Refusals)
	} else {
		results = append(results, o.Against)
		p.Before, p.RanBefore = s.against+" ("+o.Against.Policy+")", o.Against.Jobs
		p.Verdict, p.Settings = o.Verdict, settingLines(o.Settings)
		p.Refused, p.Refusals = c.Refused, causes(c.Refusals)
		p.Admitted, p.Admissions = c.Admitted, causes(c.Admissions)
		p.RanRating = ratingOf(cmp.Compare(p.RanAfter, p.RanBefore))
		p.JobsDiffer = c.Overall.Lost()+c.Overall.Won() > 0
	}
	p.Savings = savingLines(o)
	p.Estimates = estimateLines(o)
	p.Gains, p.Losses = gainsAndLosses(c)
	p.Charts = []chart{startedWithin(results), waitOverTime(o.workload, results)}
	for _, m := range measures() {
		p.Measures = append(p.Measures, m.name)
	}
	for _, part := range sections(c) {
		p.Tables = append(p.Tables, tableOf(part, p.JobsDiffer))
	}
	p.Overall, p.Tables = p.Tables[0].Rows[0], p.Tables[1:]
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, p)
}

// tableOf rates no wait if jobs are lost or won, since it may have changed for that alone.
func tableOf(part section, jobsDiffer bool) table {
	t, longest := table{Title: part.title}, 0.0
	for _, c := range part.changes {
		longest = max(longest, c.Before.MeanWait, c.After.MeanWait)
	}
	for _, c := range part.changes {
		r := row{Name: c.Name, Jobs: c.After.Jobs, BeforeBar: 100 * c.Before.MeanWait / cmp.Or(longest, 1), AfterBar: 100 * c.After.MeanWait / cmp.Or(longest, 1)}
		if phrases := jobChanges(c, strconv.Itoa); phrases != nil {
			r.JobChanges, r.Rating = strings.Join(phrases, ", "), ratingOf(c.Sign())
		}
		for _, m := range measures() {
			r.Cells = append(r.Cells, cellOf(m, c, jobsDiffer))
		}
		t.Rows = append(t.Rows, r)
	}
	return t
}

func ratingOf(sign int) rating { return map[int]rating{-1: worse, 0: same, 1: better}[sign] }

func cellOf(m measure, change sim.Change, jobsDiffer bool) cell {
	if !m.known(change) {
		return cell{}
	}
	before, after := m.of(change.Before), m.of(change.After)
	c := cell{Before: m.show(before), After: m.show(after), Rating: rate(before, after)}
	if m.ofWork {
		c.Change, c.Rating = fmt.Sprintf("%+.1f points", 100*(after-before)), same
		if change.Lost()+change.Won() > 0 {
			c.Rating = rate(after, before)
		}
		return c
	}
	if before > 0 {
		c.Change = fmt.Sprintf("%+.0f%%", 100*(after/before-1))
	}
	if jobsDiffer {
		c.Rating = same
	}
	return c
}
