// Package history keeps finished jobs for years, in a tenth of the room of their own records, and searches them.
//
// The commit that ends a job also stores its row: the little that a listing shows and selects by. A Keeper
// later files a thousand such rows as one block, with the whole jobs in compressed pages beside them. A search
// reads the unfiled rows, and its users' shards of those blocks whose heads say that they may have a match.
//
// All of it is in the server's store, so a standby, a backup and a restore have it with no work of their own.
// Nothing of it stays in memory.
package history

import (
	"math"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Row is a finished job in brief. Its fields for readers, ExitStatus and Record, are empty.
type Row struct {
	api.PastJob
	// MemNeeded is the memory that the job must ask for so that its fullest node has enough, in bytes.
	MemNeeded int64
	// Hosts is the nodes of its last run: the patterns of hostlist.Fold, between spaces.
	Hosts string
	place place
}

// place is where the whole job is. All count from 1: block 0 is none yet, and page 0 a job whose record was lost.
type place struct {
	block      int64
	page, slot int
}

// Enter stores the row of a job that has just finished, as an epoch's nth entry.
func Enter(j *job.Job, epoch, n int64) store.Op {
	return store.PutRaw(records.UnfiledKey(epoch, n, j.ID), encodeTable([]Row{RowOf(j)}))
}

// RowOf describes a job.
func RowOf(j *job.Job) Row {
	r := Row{PastJob: api.PastJob{
		ID: j.ID, Name: j.Name, Owner: j.Owner, Group: j.Group, Account: j.Account, Queue: j.Queue, QOS: j.QOS,
		Exit: j.Exit, Submitted: wholeSeconds(j.Created), Walltime: j.Resources.Walltime,
		Charge: math.Round(j.Charge()*1e6) / 1e6,
	}}
	if j.Phase == job.Complete {
		r.Outcome = OutcomeOf(j)
		r.Ended = wholeSeconds(j.Ended)
	}
	if j.Attempt != nil {
		r.describeRun(j.Attempt)
	} else if shape, err := j.Resources.Shape(); err == nil {
		r.Nodes = shape.Nodes()
		r.Procs = shape.Procs()
		r.GPUs = shape.GPUs()
		r.Mem = shape.Mem()
	}
	if a := j.Array; a != nil {
		r.Elements = &api.ElementCounts{Succeeded: a.Succeeded, Failed: a.Failed, Cancelled: a.Cancelled.Len()}
		first := slices.IndexFunc(j.Events, func(e job.Event) bool { return e.Kind == job.EventFirstElementStarted })
		if first >= 0 {
			r.Started = wholeSeconds(j.Events[first].Time)
		}
	}
	r.setPercent()
	return r
}

func wholeSeconds(t time.Time) time.Time { return time.Unix(t.Unix(), 0) }

func (r *Row) describeRun(a *job.Attempt) {
	r.Started = wholeSeconds(a.Started)
	r.Nodes = len(a.Parts)
	r.Hosts = foldNodes(a.Parts)
	r.Procs = a.Procs()
	for _, p := range a.Parts {
		r.GPUs += p.GPUs.Len()
		r.Mem += p.Mem
	}
	for _, p := range a.Parts {
		// A request for memory is divided among the nodes.
		share := float64(max(1, p.Slots.Len())) / float64(max(1, r.Procs))
		if p.Mem > 0 {
			share = float64(p.Mem) / float64(r.Mem)
		}
		r.MemNeeded = max(r.MemNeeded, wholeKiB(int64(float64(p.Usage.Mem)/share)))
	}
	used := a.Usage()
	r.Used = job.Usage{
		CPU: used.CPU.Truncate(time.Millisecond), Wall: used.Wall.Truncate(time.Millisecond),
		Mem: wholeKiB(used.Mem), VMem: wholeKiB(used.VMem),
		GPU: job.GPUUsage{
			Busy: used.GPU.Busy.Truncate(time.Millisecond), Measured: used.GPU.Measured.Truncate(time.Millisecond), Mem: wholeKiB(used.GPU.Mem),
		},
	}
}

func wholeKiB(bytes int64) int64 { return bytes >> 10 << 10 }

func (r *Row) setPercent() {
	r.Percent = api.Percent{}
	if r.Used.Wall <= 0 {
		return
	}
	wall := r.Used.Wall.Seconds()
	r.Percent.Procs = Percent(r.Used.CPU.Seconds(), wall*float64(r.Procs))
	r.Percent.Walltime = Percent(wall, float64(r.Walltime))
	r.Percent.GPUs = Percent(r.Used.GPU.Busy.Seconds(), r.Used.GPU.Measured.Seconds())
	if r.Used.Mem > 0 {
		r.Percent.Mem = Percent(float64(r.Used.Mem), float64(r.Mem))
	}
}

// Percent is rounded, and nil if there is no whole.
func Percent(part, whole float64) *int {
	if whole <= 0 {
		return nil
	}
	return new(int(math.Round(100 * part / whole)))
}

// OutcomeOf is that of a finished job.
func OutcomeOf(j *job.Job) api.JobOutcome {
	switch {
	case j.Succeeded():
		return api.Succeeded
	case j.Exit == nil:
		return api.Deleted
	case j.Array == nil:
		return outcomeOfExit(j.Exit.Kind)
	}
	// An array has the exit of its first element that did not succeed. It was deleted only if that was, along with the rest.
	deleted := slices.ContainsFunc(j.Remarks, func(e job.Event) bool {
		return e.Kind == job.EventDeleted || e.Kind == job.EventDependencyFailed
	})
	if deleted && j.Exit.Kind == job.ExitDeleted {
		return api.Deleted
	}
	return api.Failed
}

func outcomeOfExit(kind job.ExitKind) api.JobOutcome {
	switch kind {
	case job.ExitOverWalltime, job.ExitOverCPUTime:
		return api.TimedOut
	case job.ExitOverMemory:
		return api.OutOfMemory
	case job.ExitPreempted:
		return api.Preempted
	case job.ExitLost:
		return api.Lost
	case job.ExitDeleted:
		return api.Deleted
	}
	return api.Failed
}

// Selects reports whether an outcome is among those of a query.
func Selects(wanted []api.JobOutcome, o api.JobOutcome) bool {
	return slices.Contains(wanted, o) || o != api.Succeeded && o != api.Deleted && slices.Contains(wanted, api.Failed)
}
