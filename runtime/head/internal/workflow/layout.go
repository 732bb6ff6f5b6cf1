package workflow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Sizes are in pixels. Two boxes and a lane fit across a phone.
const (
	boxWidth  = 138
	laneWidth = 8
	columnGap = 12
	rowGap    = 32
	padding   = 6
	// LineHeight is that of a box's title, and of each of its tallies.
	LineHeight = 18
)

// Picture is a workflow laid out from top to bottom.
type Picture struct {
	Width, Height int
	Boxes         []*Box
	Arrows        []*Arrow
	Jobs          int
}

// Place is a rectangle.
type Place struct{ X, Y, Width, Height int }

func (p Place) middle() int { return p.X + p.Width/2 }

// Arrow leads from a box to one that waits for it.
type Arrow struct {
	From, To *Box
	Types    []job.DependType
	// Path is as SVG wants it.
	Path string
}

// OnFailure reports whether it is followed only if a job fails.
func (a *Arrow) OnFailure() bool {
	return !slices.ContainsFunc(a.Types, func(t job.DependType) bool { return t != job.AfterNotOK && t != job.AfterFailure })
}

// Draw lays out the steps that are joined to the first. It is nil if there is no other.
func Draw(g Graph) *Picture {
	if len(g.Links) == 0 {
		return nil
	}
	rows := g.rows()
	p := &Picture{}
	for i, row := range rows {
		for _, b := range row {
			b.row = i
			b.Width = boxWidth
			b.Height = (1+len(b.Tallies))*LineHeight + 2*padding
			p.Boxes = append(p.Boxes, b)
			p.Jobs += b.Jobs
		}
	}
	if p.Jobs == 1 {
		return nil
	}
	p.Arrows = g.arrows(p.Boxes)
	slots, routes := slotsFor(rows, p.Arrows)
	p.place(slots)
	for i, a := range p.Arrows {
		a.Path = pathThrough(routes[i])
	}
	return p
}

func (g Graph) arrows(boxes []*Box) (arrows []*Arrow) {
	boxOf := make([]*Box, len(g.Steps))
	for _, b := range boxes {
		for _, step := range b.steps {
			boxOf[step] = b
		}
	}
	between := map[[2]*Box]*Arrow{}
	for _, l := range g.Links {
		from, to := boxOf[l.Parent], boxOf[l.Child]
		if from == nil || to == nil || from.row >= to.row {
			continue
		}
		a := between[[2]*Box{from, to}]
		if a == nil {
			a = &Arrow{From: from, To: to}
			between[[2]*Box{from, to}] = a
			arrows = append(arrows, a)
		}
		if !slices.Contains(a.Types, l.Type) {
			a.Types = append(a.Types, l.Type)
		}
	}
	return arrows
}

// slot is a box's place in its row, or a lane in which the arrows of a box further up pass the row.
type slot struct {
	*Place
	above []*slot // from which arrows come
	// floor is the bottom of the row, which its tallest box sets.
	floor int
}

// slotsFor also gives the slots through which each arrow goes.
func slotsFor(rows [][]*Box, arrows []*Arrow) (slots, routes [][]*slot) {
	slots = make([][]*slot, len(rows))
	// A box's own slot comes first, and then its lane in each row below.
	column := map[*Box][]*slot{}
	for i, row := range rows {
		for _, b := range row {
			column[b] = []*slot{{Place: &b.Place}}
			slots[i] = append(slots[i], column[b][0])
		}
	}
	for _, a := range arrows {
		own := column[a.From]
		for row := a.From.row + len(own); row < a.To.row; row++ {
			lane := &slot{Place: &Place{Width: laneWidth}, above: []*slot{own[len(own)-1]}}
			slots[row] = append(slots[row], lane)
			own = append(own, lane)
		}
		column[a.From] = own
		passed := own[:a.To.row-a.From.row]
		end := column[a.To][0]
		end.above = append(end.above, passed[len(passed)-1])
		routes = append(routes, append(slices.Clip(passed), end))
	}
	return slots, routes
}

// pull is the mean place of the slots that lead to it. Sorting a row by that avoids most crossings.
func (s *slot) pull() float64 {
	sum := 0
	for _, above := range s.above {
		sum += above.middle()
	}
	return float64(sum) / float64(max(1, len(s.above)))
}

func rowWidth(row []*slot) int {
	width := -columnGap
	for _, s := range row {
		width += s.Width + columnGap
	}
	return width
}

func (p *Picture) place(rows [][]*slot) {
	for _, row := range rows {
		p.Width = max(p.Width, rowWidth(row))
	}
	y := 0
	for _, row := range rows {
		slices.SortStableFunc(row, func(a, b *slot) int { return cmp.Compare(a.pull(), b.pull()) })
		x := (p.Width - rowWidth(row)) / 2
		for _, s := range row {
			s.X, s.Y = x, y
			x += s.Width + columnGap
			p.Height = max(p.Height, y+s.Height)
		}
		for _, s := range row {
			s.floor = p.Height
		}
		y = p.Height + rowGap
	}
}

// pathThrough goes straight down within a row, and bends only between rows, so it crosses no box.
func pathThrough(route []*slot) string {
	const tip = 7 // ends straight, so that its head points down
	from := route[0]
	path := fmt.Sprintf("M%d %d", from.middle(), from.Y+from.Height)
	for _, to := range route[1:] {
		bend := (from.floor + to.Y - tip) / 2
		path += fmt.Sprintf(" V%d C%d %d %d %d %d %d", from.floor, from.middle(), bend, to.middle(), bend, to.middle(), to.Y-tip)
		from = to
	}
	return fmt.Sprintf("%s V%d", path, from.Y)
}
