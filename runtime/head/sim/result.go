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
	Policy  string `json:"policy"`
	Procs   int    `json:"processors"`
	Dropped int    `json:"dropped"` // records of the log
	Refused int    `json:"refused"`
	// Refusals has the causes, commonest first.
	Refusals []Refusal `json:"refusals,omitempty"`
	// Cut counts the jobs that a queue's walltime ended sooner than the log says.
	Cut         int `json:"cut_short"`
	Preemptions int `json:"preemptions"`
	Figures
	// Estimates is nil if no start was estimated.
	Estimates *Estimates `json:"estimates,omitempty"`
	// Power is nil unless the configuration saves power.
	Power *Savings `json:"power,omitempty"`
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
	var ran, refused []int
	first, last := int64(math.MaxInt64), int64(0)
	for i, j := range w.Jobs {
		if !fates[i].ran() {
			refused = append(refused, i)
			continue
		}
		ran = append(ran, i)
		first, last = min(first, j.Submit), max(last, fates[i].End)
		if fates[i].Cut {
			r.Cut++
		}
	}
	r.Refused, r.Refusals = len(refused), r.refusals(refused)
	r.span = last - first
	r.Figures = r.figures(ran)
	r.Utilization = r.utilization(ran)
	hash := sha256.New()
	_ = r.WriteStarts(hash) // a hash takes every write
	r.Digest = hex.EncodeToString(hash.Sum(nil)[:8])
	return &r
}

// runtime is the length of job i's last run.
func (r *Result) runtime(i int) int64 {
	return r.Fates[i].End - r.workload.Jobs[i].Submit - r.Fates[i].Wait
}

// utilization is the part of the machine that those of the jobs that ran have used.
func (r *Result) utilization(jobs []int) float64 {
	var work float64
	for _, i := range jobs {
		if r.Fates[i].ran() {
			work += float64(r.workload.Jobs[i].Procs) * float64(r.runtime(i))
		}
	}
	if work == 0 {
		return 0
	}
	return work / (float64(r.Procs) * float64(r.span))
}

// figures are those of waiting, for jobs that ran.
func (r *Result) figures(jobs []int) Figures {
	f, waits := Figures{Jobs: len(jobs)}, make([]int64, len(jobs))
	if f.Jobs == 0 {
		return f
	}
	for k, i := range jobs {
		fate, runtime := &r.Fates[i], r.runtime(i)
		waits[k] = fate.Wait
		f.MeanWait += float64(fate.Wait)
		f.MeanSlowdown += max(1, float64(fate.Wait+runtime)/float64(max(runtime, slowdownBound)))
	}
	slices.Sort(waits)
	f.MeanWait, f.MeanSlowdown = f.MeanWait/float64(f.Jobs), f.MeanSlowdown/float64(f.Jobs)
	f.P95Wait, f.MaxWait = waits[(95*f.Jobs+99)/100-1], waits[f.Jobs-1]
	return f
}

// WriteStarts writes a line "ID START" for each job that ran, in the order of the workload.
func (r *Result) WriteStarts(w io.Writer) error {
	for i, j := range r.workload.Jobs {
		if !r.Fates[i].ran() {
			continue
		}
		if _, err := fmt.Fprintf(w, "%s %d\n", j.ID, r.Fates[i].Start); err != nil {
			return err
		}
	}
	return nil
}
