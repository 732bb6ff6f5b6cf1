package chart

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
)

// Chart is drawn in a box of 100 by 100, which the page stretches.
type Chart struct {
	Axis
	Title, Summary string
	Top, Middle    int
	Lines          []Line
	// Since is when the history begins, if that leaves most of the chart empty.
	Since time.Time
}

// Line is one series. Its class gives it a dash or a fill as well as a colour.
type Line struct {
	Name, Class string
	Path, Area  string
	Now         int
}

// Trend is unbroken runs of steps. Between two runs the server took no samples.
type Trend struct {
	Axis
	runs    [][]step
	present samples.Sums
}

type step struct {
	from, to time.Time
	sums     samples.Sums
}

type measure func(samples.Sums) int

func (s step) mean(of measure) float64 { return float64(of(s.sums)) / float64(s.sums.Samples) }

// NewTrend is of the nodes with a property, or of all for "". It ends with the present.
func NewTrend(span samples.Span, now time.Time, slots []samples.Slot, property string, present *query.Tally) Trend {
	h := Trend{Axis: Axis{now.Add(-span.Length), now}, present: samples.Sums{}.With(present)}
	current := step{from: now.Truncate(span.Step), to: now}
	for _, slot := range slots {
		if sums := slot.Sums[property]; slot.Start.Equal(current.from) {
			current.sums = sums
		} else if sums.Samples > 0 {
			h.add(step{slot.Start, slot.Start.Add(span.Step), sums})
		}
	}
	current.sums = current.sums.With(present)
	h.add(current)
	return h
}

func (h *Trend) add(s step) {
	if n := len(h.runs); n == 0 || !h.runs[n-1][len(h.runs[n-1])-1].to.Equal(s.from) {
		h.runs = append(h.runs, nil)
	}
	last := &h.runs[len(h.runs)-1]
	*last = append(*last, s)
}

type trendLine struct {
	name, class string
	of          measure
}

// Charts are those of the front page.
func (h Trend) Charts() []Chart {
	return []Chart{
		h.fullness("Processors", func(s samples.Sums) int { return s.ActiveProcs }, func(s samples.Sums) int { return s.Procs }),
		h.fullness("Nodes", func(s samples.Sums) int { return s.ActiveNodes }, func(s samples.Sums) int { return s.Nodes }),
		h.chart("Jobs",
			trendLine{"active", "active", func(s samples.Sums) int { return s.Active }},
			trendLine{"eligible", "eligible", func(s samples.Sums) int { return s.Eligible }},
			trendLine{"blocked", "blocked", func(s samples.Sums) int { return s.Blocked }}),
	}
}

func (h Trend) fullness(title string, active, usable measure) Chart {
	c := h.chart(title, trendLine{"active", "active", active}, trendLine{"in service", "usable", usable})
	var used, offered int
	for _, run := range h.runs {
		for _, s := range run {
			used, offered = used+active(s.sums), offered+usable(s.sums)
		}
	}
	c.Summary = format.PercentOf(used, offered).Round() + " active on average"
	return c
}

func (h Trend) chart(title string, all ...trendLine) Chart {
	var highest float64
	for _, run := range h.runs {
		for _, s := range run {
			for _, one := range all {
				highest = max(highest, s.mean(one.of))
			}
		}
	}
	c := Chart{Axis: h.Axis, Title: title, Middle: roundUp(highest / 2)}
	c.Top = 2 * c.Middle
	if first := h.runs[0][0].from; h.At(first) > 75 {
		c.Since = first
	}
	for _, one := range all {
		l := Line{Name: one.name, Class: one.class, Now: one.of(h.present)}
		l.Path, l.Area = h.draw(h.levels(one.of), float64(c.Top))
		c.Lines = append(c.Lines, l)
	}
	return c
}

func (h Trend) levels(of measure) (levels []level) {
	for _, run := range h.runs {
		for _, s := range run {
			levels = append(levels, level{s.from, s.to, s.mean(of)})
		}
	}
	return levels
}

// level is a value that held for a time.
type level struct {
	from, to time.Time
	value    float64
}

// draw joins the middles of the levels, and carries each unbroken run of them out to its ends.
func (a Axis) draw(levels []level, top float64) (path, area string) {
	for len(levels) > 0 {
		n := 1
		for n < len(levels) && levels[n].from.Equal(levels[n-1].to) {
			n++
		}
		var points strings.Builder
		point := func(t time.Time, l level) {
			fmt.Fprintf(&points, " %.2f,%.1f", float64(a.At(t)), 100-100*l.value/top)
		}
		first, last := levels[0], levels[n-1]
		point(first.from, first)
		for _, l := range levels[:n] {
			point(l.from.Add(l.to.Sub(l.from)/2), l)
		}
		point(last.to, last)
		path += "M" + points.String()
		area += fmt.Sprintf("M%s V100 H%.2f Z", &points, float64(a.At(first.from)))
		levels = levels[n:]
	}
	return path, area
}

// roundUp is the next whole number that looks round.
func roundUp(n float64) int {
	scale := math.Pow(10, math.Floor(math.Log10(max(1, n))))
	for _, factor := range []float64{1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if round := math.Floor(factor * scale); round >= n {
			return int(round)
		}
	}
	return int(10 * scale)
}
