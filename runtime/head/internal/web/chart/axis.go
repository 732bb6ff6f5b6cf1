// Package chart works out the axes and SVG paths of the charts that the pages draw.
package chart

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
)

// Axis is a stretch of time laid from left to right.
type Axis struct{ From, To time.Time }

// Tick is a labelled place on an axis.
type Tick struct {
	At    format.Percent
	Label string
}

// At is the place of a time.
func (a Axis) At(t time.Time) format.Percent {
	return format.PercentOf(t.Sub(a.From), a.To.Sub(a.From))
}

// Ticks are at round times of the server's clock, and few enough for a phone.
func (a Axis) Ticks() (ticks []Tick) {
	minutes, days, layout := 0, 0, "15:04"
	switch length := a.To.Sub(a.From); {
	case length <= 2*time.Hour:
		minutes = 15
	case length <= 48*time.Hour:
		minutes = 6 * 60
	case length <= 8*24*time.Hour:
		days, layout = 1, "Mon"
	default:
		days, layout = 7, "2 Jan"
	}
	year, month, day := a.From.Local().Date()
	for i := 0; ; i++ {
		t := time.Date(year, month, day+i*days, 0, i*minutes, 0, 0, time.Local)
		if t.After(a.To) {
			return ticks
		}
		if at := a.At(t); at > 4 && at < 96 { // a label at the edge would be cut off
			ticks = append(ticks, Tick{at, t.Format(layout)})
		}
	}
}
