package supervisor

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// readEvery is a little less than reportEvery, so that each of those reports has a reading.
const readEvery = reportEvery * 9 / 10

// readings turns the meter's measurements into what was used between two reports. The mom makes a series of them.
type readings struct {
	// since is when the open reading began, and cpu the total by then.
	since time.Time
	cpu   time.Duration
	// mem is the most that the open reading has seen, latestMem its latest measurement, and lastMem that of the reading before.
	mem, latestMem, lastMem int64
	taken                   bool
}

func (r *readings) sawMem(bytes int64) {
	r.mem = max(r.mem, bytes)
	r.latestMem = bytes
}

// take closes the open reading, or returns nil if it is too soon. A job that ends before its first reading has none.
func (r *readings) take(now time.Time, cpu time.Duration, last bool) *link.Reading {
	span := now.Sub(r.since)
	due := span >= readEvery || last && r.taken
	if r.since.IsZero() || !due {
		return nil
	}
	reading := &link.Reading{Span: span, CPU: cpu - r.cpu, Mem: r.mem, Last: last}
	if last { // its processes may be gone, with no measurement since the reading before
		reading.Mem = max(r.mem, r.lastMem)
	}
	*r = readings{since: now, cpu: cpu, lastMem: r.latestMem, taken: true}
	return reading
}

// publishWith tells the mom, with a reading that no later report repeats.
func (a *attempt) publishWith(reading *link.Reading) {
	if reading != nil {
		reading.At = link.Now()
	}
	a.progress.Reading = reading
	a.publish()
	a.progress.Reading = nil
}

// publishLastReading follows the measurement at the script's end.
func (a *attempt) publishLastReading() {
	if reading := a.meter.readings.take(time.Now(), a.progress.Usage.CPU, true); reading != nil {
		a.publishWith(reading)
	}
}
