package web

import "time"

// axis is a stretch of time laid from left to right.
type axis struct{ from, to time.Time }

// tick is a labelled place on an axis.
type tick struct {
	At    percent
	Label string
}

func (a axis) at(t time.Time) percent { return percentOf(t.Sub(a.from), a.to.Sub(a.from)) }

// Ticks are at round times of the server's clock, and few enough for a phone.
func (a axis) Ticks() (ticks []tick) {
	minutes, days, layout := 0, 0, "15:04"
	switch length := a.to.Sub(a.from); {
	case length <= 2*time.Hour:
		minutes = 15
	case length <= 48*time.Hour:
		minutes = 6 * 60
	case length <= 8*24*time.Hour:
		days, layout = 1, "Mon"
	default:
		days, layout = 7, "2 Jan"
	}
	year, month, day := a.from.Local().Date()
	for i := 0; ; i++ {
		t := time.Date(year, month, day+i*days, 0, i*minutes, 0, 0, time.Local)
		if t.After(a.to) {
			return ticks
		}
		if at := a.at(t); at > 4 && at < 96 { // a label at the edge would be cut off
			ticks = append(ticks, tick{at, t.Format(layout)})
		}
	}
}
