// Package series is what an attempt has used over time, in a bounded number of points.
// A mom records its node's part, and the server adds the parts up.
package series

import "time"

const (
	// FirstStep is the time that a point covers at first. It doubles whenever there would be more than MaxPoints.
	FirstStep = 5 * time.Second
	MaxPoints = 64
	// maxLength is longer than any job, and short enough for no step to overflow.
	maxLength = 50 * 365 * 24 * time.Hour
)

// Series begins at its attempt's start. The zero value is empty.
type Series struct {
	// Length is the end of the last measurement. It determines the step.
	Length time.Duration
	Points []Point
}

// Step is the time that each point covers.
func (s Series) Step() time.Duration { return stepFor(s.Length) }

func stepFor(length time.Duration) time.Duration {
	step := FirstStep
	for length > MaxPoints*step {
		step *= 2
	}
	return step
}

// pointsFor is how many points a series of that length has.
func pointsFor(length time.Duration) int {
	step := stepFor(length)
	return int((length + step - 1) / step)
}

// Point is one step. Processors and GPUs are in hundredths of one at full use, and memory is in KiB.
type Point struct{ CPU, Mem, GPU, GPUMem Level }

// Level is one quantity in one step. Memory has only a peak.
type Level struct {
	// Nodes is how many were measured. With none, the step is a gap.
	Nodes      int64
	Mean, Peak int64
}

// The units of a Level.
const (
	Whole = 100
	KiB   = 1024
)

const quantities = 4

func (p *Point) levels() [quantities]*Level { return [...]*Level{&p.CPU, &p.Mem, &p.GPU, &p.GPUMem} }

// Sum adds up series of different nodes.
func Sum(a, b Series) Series {
	sum := Series{Length: max(a.Length, b.Length)}
	sum.Points = make([]Point, pointsFor(sum.Length))
	for _, s := range []Series{a, b} {
		points := s.Points
		for step := s.Step(); step < sum.Step(); step *= 2 {
			points = halve(points, joinPoints)
		}
		for i := range points {
			for q, l := range points[i].levels() {
				total := sum.Points[i].levels()[q]
				total.Nodes += l.Nodes
				total.Mean += l.Mean
				total.Peak += l.Peak
			}
		}
	}
	return sum
}

// halve joins each pair of neighbours.
func halve[T any](list []T, join func(a, b T) T) []T {
	half := make([]T, 0, (len(list)+1)/2)
	for i := 0; i+1 < len(list); i += 2 {
		half = append(half, join(list[i], list[i+1]))
	}
	if len(list)%2 == 1 {
		half = append(half, list[len(list)-1])
	}
	return half
}

// joinPoints makes one of two neighbours. The mean is that of the one with more nodes, so that a gap does not count as idle.
func joinPoints(a, b Point) Point {
	for q, l := range a.levels() {
		next := b.levels()[q]
		switch {
		case next.Nodes > l.Nodes:
			l.Mean = next.Mean
		case next.Nodes == l.Nodes:
			l.Mean = (l.Mean + next.Mean) / 2
		}
		l.Nodes = max(l.Nodes, next.Nodes)
		l.Peak = max(l.Peak, next.Peak)
	}
	return a
}
