package sim

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
)

// slowdownBound keeps jobs of a few seconds from dominating the mean slowdown.
const slowdownBound = 10

// Result is the outcome of a replay. Its figures are over the jobs that ran.
type Result struct {
	Policy      string `json:"policy"`
	Procs       int    `json:"processors"`
	Dropped     int    `json:"dropped"` // records of the log
	Refused     int    `json:"refused"`
	Preemptions int    `json:"preemptions"`
	Figures
	// Digest is the first 16 hex digits of the SHA-256 of what WriteStarts writes.
	Digest string `json:"digest"`

	// Fates are in the order of the workload's jobs.
	Fates    []Fate `json:"-"`
	workload *Workload
	span     int64 // from the first submission to the last end
}

// Figures say how some jobs fared. Utilization is their part of the whole machine over the whole replay.
type Figures struct {
	Jobs         int     `json:"jobs"`
	MeanWait     float64 `json:"mean_wait_s"`
	P95Wait      int64   `json:"p95_wait_s"`
	MaxWait      int64   `json:"max_wait_s"`
	MeanSlowdown float64 `json:"mean_bounded_slowdown"`
	Utilization  float64 `json:"utilization"`
}

func summarize(w *Workload, fates []Fate, r Result) *Result {
	r.Fates, r.workload, r.Dropped = fates, w, w.Dropped
	var ran []int
	first, last := int64(math.MaxInt64), int64(0)
	for i, j := range w.Jobs {
		if fates[i].Refusal == "" {
			ran, first, last = append(ran, i), min(first, j.Submit), max(last, fates[i].End)
		}
	}
	r.Refused, r.span = len(fates)-len(ran), last-first
	r.Figures = r.figures(ran)
	hash := sha256.New()
	_ = r.WriteStarts(hash) // a hash takes every write
	r.Digest = hex.EncodeToString(hash.Sum(nil)[:8])
	return &r
}

func (r *Result) figures(jobs []int) Figures {
	f, waits := Figures{Jobs: len(jobs)}, make([]int64, len(jobs))
	if f.Jobs == 0 {
		return f
	}
	for k, i := range jobs {
		j, fate := &r.workload.Jobs[i], &r.Fates[i]
		runtime := fate.End - j.Submit - fate.Wait
		waits[k] = fate.Wait
		f.MeanWait += float64(fate.Wait)
		f.MeanSlowdown += max(1, float64(fate.Wait+runtime)/float64(max(runtime, slowdownBound)))
		f.Utilization += float64(j.Procs) * float64(runtime)
	}
	slices.Sort(waits)
	f.MeanWait, f.MeanSlowdown = f.MeanWait/float64(f.Jobs), f.MeanSlowdown/float64(f.Jobs)
	f.P95Wait, f.MaxWait = waits[(95*f.Jobs+99)/100-1], waits[f.Jobs-1]
	f.Utilization /= float64(r.Procs) * float64(r.span)
	return f
}

// WriteStarts writes a line "ID START" for each job that ran, in the order of the workload.
func (r *Result) WriteStarts(w io.Writer) error {
	for i, j := range r.workload.Jobs {
		if r.Fates[i].Refusal != "" {
			continue
		}
		if _, err := fmt.Fprintf(w, "%s %d\n", j.ID, r.Fates[i].Start); err != nil {
			return err
		}
	}
	return nil
}
