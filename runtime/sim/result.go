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
	Jobs        int    `json:"jobs"`
	Dropped     int    `json:"dropped"` // records of the log
	Refused     int    `json:"refused"`
	Preemptions int    `json:"preemptions"`

	MeanWait     float64 `json:"mean_wait_s"`
	P95Wait      int64   `json:"p95_wait_s"`
	MaxWait      int64   `json:"max_wait_s"`
	MeanSlowdown float64 `json:"mean_bounded_slowdown"`
	Utilization  float64 `json:"utilization"`
	// Digest is the first 16 hex digits of the SHA-256 of what WriteStarts writes.
	Digest string `json:"digest"`

	// Fates are in the order of the workload's jobs.
	Fates    []Fate `json:"-"`
	workload *Workload
}

func summarize(w *Workload, fates []Fate, r Result) *Result {
	r.Fates, r.workload, r.Dropped = fates, w, w.Dropped
	var waits []int64
	var work float64
	first, last := int64(math.MaxInt64), int64(0)
	for i, j := range w.Jobs {
		if fates[i].Refusal != "" {
			r.Refused++
			continue
		}
		wait := fates[i].End - j.Submit - j.Runtime // suspensions and lost runs are waiting too
		waits = append(waits, wait)
		r.MeanWait += float64(wait)
		r.MeanSlowdown += max(1, float64(wait+j.Runtime)/float64(max(j.Runtime, slowdownBound)))
		work += float64(j.Procs) * float64(j.Runtime)
		first, last = min(first, j.Submit), max(last, fates[i].End)
	}
	if r.Jobs = len(waits); r.Jobs > 0 {
		slices.Sort(waits)
		r.MeanWait, r.MeanSlowdown = r.MeanWait/float64(r.Jobs), r.MeanSlowdown/float64(r.Jobs)
		r.P95Wait, r.MaxWait = waits[(95*r.Jobs+99)/100-1], waits[r.Jobs-1]
		r.Utilization = work / (float64(r.Procs) * float64(last-first))
	}
	hash := sha256.New()
	_ = r.WriteStarts(hash) // a hash takes every write
	r.Digest = hex.EncodeToString(hash.Sum(nil)[:8])
	return &r
}

// WriteStarts writes a line "ID START" for each job that ran, in the order of the workload.
func (r *Result) WriteStarts(w io.Writer) error {
	for i, j := range r.workload.Jobs {
		if r.Fates[i].Refusal != "" {
			continue
		}
		if _, err := fmt.Fprintf(w, "%d %d\n", j.ID, r.Fates[i].Start); err != nil {
			return err
		}
	}
	return nil
}
