// Package recording keeps the series that nodes report in a job's record, and reads them back summed over the nodes.
//
// A running part's series is only in memory, and its node sends it again to a new server.
// When the part exits it joins the attempt's sum, which is stored by whatever commit stores that exit.
package recording

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/series"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Take gives an edited attempt the series, which may be nil, of a part that had not exited before this report.
func Take(a *job.Attempt, rank int, reported []byte) {
	if len(reported) > 0 && len(reported) <= series.MaxSize {
		r := withRunning(a)
		r.Running[rank] = reported
		a.Recording = r
	}
	if a.Parts[rank].Stage < job.Exited || a.Recording == nil || a.Recording.Running == nil {
		return
	}
	r := withRunning(a)
	r.Runs = withParts(r.Runs, a, r.Running[rank:rank+1])
	r.Running[rank] = nil
	a.Recording = r
}

// Close ends an edited attempt's recording. Of a node that was lost, it keeps what had been reported.
func Close(a *job.Attempt) {
	if a.Recording == nil {
		return
	}
	runs := withParts(a.Recording.Runs, a, a.Recording.Running)
	a.Recording = nil
	if len(runs) > 0 {
		a.Recording = &job.Recording{Runs: runs}
	}
}

// withRunning is a copy whose Running may be written to.
func withRunning(a *job.Attempt) *job.Recording {
	r := &job.Recording{Running: make([][]byte, len(a.Parts))}
	if a.Recording != nil {
		r.Runs = a.Recording.Runs
		copy(r.Running, a.Recording.Running)
	}
	return r
}

// withParts is the runs with some more parts in the attempt's sum. A series that cannot be read counts as not measured.
func withParts(runs []job.RecordedRun, a *job.Attempt, parts [][]byte) []job.RecordedRun {
	earlier := runs
	var run job.RecordedRun
	if n := len(runs); n > 0 && runs[n-1].Attempt == a.Number {
		earlier, run = runs[:n-1], runs[n-1]
	} else {
		run = heldBy(a)
	}
	sum, _ := series.Decode(run.Sum)
	for _, part := range parts {
		if s, err := series.Decode(part); err == nil && s.Length > 0 {
			sum = series.Sum(sum, s)
		}
	}
	if sum.Length == 0 {
		return runs
	}
	run.Sum = sum.Encode()
	run.Length = max(sum.Length, a.Parts[0].Usage.Wall+a.Paused)
	earlier = earlier[max(0, len(earlier)+1-job.MaxRecordedRuns):]
	return slices.Concat(earlier, []job.RecordedRun{run})
}

func heldBy(a *job.Attempt) job.RecordedRun {
	run := job.RecordedRun{Attempt: a.Number, Started: a.Started, Nodes: len(a.Parts), Procs: a.Procs()}
	for i := range a.Parts {
		run.Mem += a.Parts[i].Mem
		run.GPUs += a.Parts[i].GPUs.Len()
	}
	return run
}
