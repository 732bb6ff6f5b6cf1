package job

import (
	"math"
	"time"
)

// GPUUsage is the sum over an attempt's GPUs. It is zero if nothing was measured.
type GPUUsage struct {
	// Busy is for how much of Measured they were at work.
	Busy     time.Duration `json:"busy,omitempty"`
	Measured time.Duration `json:"measured,omitempty"`
	Mem      int64         `json:"mem,omitempty"` // the peak, in bytes
}

// Plus is the sum.
func (u GPUUsage) Plus(other GPUUsage) GPUUsage {
	return GPUUsage{Busy: u.Busy + other.Busy, Measured: u.Measured + other.Measured, Mem: u.Mem + other.Mem}
}

// Percent is the mean utilization.
func (u GPUUsage) Percent() int {
	if u.Measured <= 0 {
		return 0
	}
	return int(math.Round(100 * u.Busy.Seconds() / u.Measured.Seconds()))
}
