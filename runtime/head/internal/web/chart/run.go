package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// Run is one attempt's use over time.
type Run struct {
	api.AttemptSeries
	// Numbered is set if the job has had more attempts than one.
	Numbered bool
	Ticks    []Tick
	Charts   []Use
	// Gaps says that part of the run was not measured.
	Gaps bool

	axis Axis
}

// Use is one quantity against the request.
type Use struct {
	Title, Summary string
	Top, Middle    string
	Lines          []Line
}

// quantity is how to chart one of a point's.
type quantity struct {
	title string
	// of is not ok for a point that lacks the quantity. Memory has no mean.
	of     func(api.SeriesPoint) (value api.AtWork, ok bool)
	asked  float64
	memory bool
}

// OfRun has a chart for each quantity that was measured.
func OfRun(s api.AttemptSeries) Run {
	run := Run{AttemptSeries: s}
	run.axis = Axis{s.Started, run.time(s.Seconds)}
	run.Ticks = elapsedTicks(run.axis)
	run.Gaps = hasGaps(s)
	quantities := []quantity{
		{title: "Processors", asked: float64(s.Procs), of: func(p api.SeriesPoint) (api.AtWork, bool) { return p.Procs, true }},
		{title: "Memory", asked: float64(s.Mem), memory: true, of: func(p api.SeriesPoint) (api.AtWork, bool) { return peakOf(&p.Mem) }},
		{title: "GPUs", asked: float64(s.GPUs), of: func(p api.SeriesPoint) (api.AtWork, bool) { return *cmp.Or(p.GPUs, &api.AtWork{}), p.GPUs != nil }},
		{title: "GPU memory", memory: true, of: func(p api.SeriesPoint) (api.AtWork, bool) { return peakOf(p.GPUMem) }},
	}
	for _, q := range quantities {
		if c, measured := run.chart(q); measured {
			run.Charts = append(run.Charts, c)
		}
	}
	return run
}

func peakOf(bytes *int64) (api.AtWork, bool) {
	if bytes == nil {
		return api.AtWork{}, false
	}
	return api.AtWork{Peak: float64(*bytes)}, true
}

func (r *Run) time(seconds float64) time.Time {
	return r.Started.Add(time.Duration(seconds * float64(time.Second)))
}

// hasGaps allows at the end for the time between two reports.
func hasGaps(s api.AttemptSeries) bool {
	const lag = 75 // seconds
	end := 0.0
	for _, p := range s.Points {
		if p.From > end {
			return true
		}
		end = p.To
	}
	return s.Seconds-end > lag
}

func (r *Run) chart(q quantity) (c Use, measured bool) {
	// A sum that lacks some nodes is drawn apart, or it would pass for the job's.
	var means, peaks, partial []level
	var highest, total, seconds float64
	for _, p := range r.Points {
		value, ok := q.of(p)
		if !ok {
			continue
		}
		from, to := r.time(p.From), r.time(p.To)
		highest = max(highest, value.Peak)
		if p.Nodes < r.Nodes {
			partial = append(partial, level{from, to, value.Peak})
			continue
		}
		means = append(means, level{from, to, value.Mean})
		peaks = append(peaks, level{from, to, value.Peak})
		total += value.Mean * (p.To - p.From)
		seconds += p.To - p.From
	}
	if peaks == nil && partial == nil {
		return c, false
	}

	// Measuring can put a job that uses all it has just above that, which is no reason for a higher scale.
	top := q.top(max(highest*0.95, q.asked))
	c = Use{Title: q.title, Top: q.format(top), Middle: q.format(top / 2), Summary: "highest reading " + q.format(highest)}
	add := func(name, class string, levels []level) {
		if levels != nil {
			l := Line{Name: name, Class: class}
			l.Path, l.Area = r.axis.draw(levels, top)
			c.Lines = append(c.Lines, l)
		}
	}
	if q.memory {
		add("peak", "active", peaks)
	} else {
		add("mean", "active", means)
		add("peak", "eligible", peaks)
	}
	add("peak of only some nodes", "blocked", partial)
	if !q.memory && seconds > 0 {
		c.Summary = fmt.Sprintf("mean %s, %s", q.format(total/seconds), c.Summary)
	}
	if q.asked > 0 {
		add(q.format(q.asked)+" requested", "usable", []level{{r.axis.From, r.axis.To, q.asked}})
	}
	return c, true
}

// top is the end of a scale that reaches the value, and has a round middle.
func (q quantity) top(value float64) float64 {
	if !q.memory && value <= 1 {
		return 1
	}
	unit := 1.0
	if q.memory {
		unit = math.Pow(1024, math.Floor(math.Log2(max(1<<20, value/2))/10))
	}
	return 2 * unit * float64(roundUp(value/unit/2))
}

func (q quantity) format(value float64) string {
	if q.memory {
		return format.Size(int64(value))
	}
	return format.Hours(value)
}

// elapsedTicks are at round times since the axis began, and few enough for a phone.
func elapsedTicks(a Axis) (ticks []Tick) {
	const most = 5
	length := a.To.Sub(a.From)
	const day = 24 * time.Hour
	every := day * time.Duration(roundUp(float64(length)/float64(most*day)))
	round := []time.Duration{
		5 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
		15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	}
	if i := slices.IndexFunc(round, func(d time.Duration) bool { return length <= most*d }); i >= 0 {
		every = round[i]
	}
	for elapsed := every; elapsed < length; elapsed += every {
		if at := a.At(a.From.Add(elapsed)); at < 94 { // a label at the edge would be cut off
			ticks = append(ticks, Tick{at, format.Span(elapsed)})
		}
	}
	return ticks
}
