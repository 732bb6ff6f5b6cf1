package whatif

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/sim"
)

// The plot's size, in the units of page.html's viewBox.
const plotWidth, plotHeight = 440, 200

// chart has one line for each replay: after, then before.
type chart struct {
	Title string
	Lines []string // SVG points
	X, Y  []tick
}

type tick struct {
	At    float64
	Label string
}

// line spreads values from 0 to top evenly over the plot.
func line(values []float64, top float64) (points string) {
	for i, v := range values {
		points += fmt.Sprintf("%.1f,%.1f ", plotWidth*float64(i)/float64(len(values)-1), plotHeight*(1-v/top))
	}
	return points
}

// startedWithin is the share of jobs against their wait, on a logarithmic scale. Refused jobs never start.
func startedWithin(results []*sim.Result) chart {
	const steps = 100
	c, longest := chart{Title: "Jobs that started within a given wait"}, 60.0
	for _, r := range results {
		longest = max(longest, float64(r.MaxWait))
	}
	for _, r := range results {
		shares := make([]float64, steps+1)
		for _, fate := range r.Fates {
			if fate.Refusal == "" {
				shares[min(steps, int(math.Ceil(steps*math.Log(float64(max(1, fate.Wait)))/math.Log(longest))))]++
			}
		}
		for i := range steps {
			shares[i+1] += shares[i]
		}
		c.Lines = append(c.Lines, line(shares, float64(len(r.Fates))))
	}
	for _, t := range []tick{{1, "1 s"}, {10, "10 s"}, {60, "1 min"}, {600, "10 min"}, {3600, "1 h"}, {86400, "1 day"}, {604800, "1 week"}} {
		if t.At <= longest {
			c.X = append(c.X, tick{plotWidth * math.Log(t.At) / math.Log(longest), t.Label})
		}
	}
	for quarter := range 5 {
		c.Y = append(c.Y, tick{plotHeight * (1 - float64(quarter)/4), fmt.Sprint(25*quarter, "%")})
	}
	return c
}

// waitOverTime is the mean wait of the jobs submitted in each of equal periods.
func waitOverTime(w *sim.Workload, results []*sim.Result) chart {
	periods := max(2, min(40, len(w.Jobs)/10))
	first := w.Jobs[0].Submit
	length := w.Jobs[len(w.Jobs)-1].Submit - first + 1
	c, top := chart{Title: "Mean wait by time of submission"}, 1.0
	var series [][]float64
	for _, r := range results {
		means, counts := make([]float64, periods), make([]float64, periods)
		for i, fate := range r.Fates {
			if period := (w.Jobs[i].Submit - first) * int64(periods) / length; fate.Refusal == "" {
				means[period] += float64(fate.Wait)
				counts[period]++
			}
		}
		for i := range means {
			means[i] /= cmp.Or(counts[i], 1)
		}
		series, top = append(series, means), max(top, slices.Max(means))
	}
	for _, means := range series {
		c.Lines = append(c.Lines, line(means, top))
	}
	for third := range int64(4) {
		at := first + length*third/3
		label := duration(float64(at))
		if w.Epoch > 0 && length > 3*24*3600 {
			label = time.Unix(w.Epoch+at, 0).Format(time.DateOnly)
		}
		c.X = append(c.X, tick{plotWidth * float64(third) / 3, label})
		c.Y = append(c.Y, tick{plotHeight * (1 - float64(third)/3), duration(top * float64(third) / 3)})
	}
	return c
}
