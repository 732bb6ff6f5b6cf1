package series

import (
	"math"
	"time"
)

// Sample is what one node measured over a stretch of time. A quantity that it could not measure is nil.
type Sample struct {
	// CPU and GPU are how many were at work.
	CPU, GPU *float64
	// Mem and GPUMem are in bytes.
	Mem, GPUMem *int64
}

// Recorder makes one node's series. The zero value is ready.
type Recorder struct {
	length time.Duration
	slots  []slot
}

// slot is a Point that can take more samples.
type slot [quantities]tally

type tally struct {
	measured time.Duration
	// total is the level times the seconds for which it held.
	total float64
	peak  int64
}

func (t *tally) add(other tally) {
	t.measured += other.measured
	t.total += other.total
	t.peak = max(t.peak, other.peak)
}

func joinSlots(a, b slot) slot {
	for q := range a {
		a[q].add(b[q])
	}
	return a
}

// Resume carries on from a series that a Recorder made.
func Resume(s Series) Recorder {
	r := Recorder{length: s.Length, slots: make([]slot, len(s.Points))}
	step := s.Step()
	for i := range s.Points {
		covered := min(step, s.Length-time.Duration(i)*step)
		for q, l := range s.Points[i].levels() {
			if l.Nodes > 0 {
				r.slots[i][q] = tally{covered, float64(l.Mean) * covered.Seconds(), l.Peak}
			}
		}
	}
	return r
}

// Add takes a sample that held from one time to another, both counted from the attempt's start.
func (r *Recorder) Add(from, to time.Duration, s Sample) {
	from = max(0, from)
	to = min(to, maxLength).Truncate(time.Millisecond)
	if to <= from {
		return
	}
	// Readings come about once a FirstStep. One that barely reaches into a neighbouring step must not give it its peak.
	sliver := min(to-from, FirstStep) / 10
	if over := to % FirstStep; over < sliver {
		to -= over
	}
	if short := FirstStep - from%FirstStep; short < sliver {
		from += short
	}
	r.extend(to)
	step := stepFor(r.length)
	for from < to {
		i := from / step
		end := min(to, (i+1)*step)
		span := end - from
		r.slots[i] = joinSlots(r.slots[i], slot{busy(s.CPU, span), memory(s.Mem, span), busy(s.GPU, span), memory(s.GPUMem, span)})
		from = end
	}
}

// extend makes room up to a time, and thins the slots if that takes a longer step.
func (r *Recorder) extend(to time.Duration) {
	step := stepFor(r.length)
	r.length = max(r.length, to)
	for ; step < stepFor(r.length); step *= 2 {
		r.slots = halve(r.slots, joinSlots)
	}
	r.slots = append(r.slots, make([]slot, pointsFor(r.length)-len(r.slots))...)
}

func busy(atWork *float64, span time.Duration) tally {
	if atWork == nil {
		return tally{}
	}
	level := max(0, *atWork) * Whole
	return tally{span, level * span.Seconds(), int64(math.Round(level))}
}

func memory(bytes *int64, span time.Duration) tally {
	if bytes == nil {
		return tally{}
	}
	return tally{measured: span, peak: max(0, *bytes) / KiB}
}

// Length is the end of the last sample.
func (r *Recorder) Length() time.Duration { return r.length }

// Series is the samples so far.
func (r *Recorder) Series() Series {
	s := Series{Length: r.length, Points: make([]Point, len(r.slots))}
	for i := range r.slots {
		for q, t := range r.slots[i] {
			if t.measured > 0 {
				*s.Points[i].levels()[q] = Level{Nodes: 1, Mean: int64(math.Round(t.total / t.measured.Seconds())), Peak: t.peak}
			}
		}
	}
	return s
}
