package acct

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// row is one run of a job, one step of a run, or some elements of an array that never ran.
type row struct {
	job *job.Job
	// attempt is nil if it has not started.
	attempt *job.Attempt
	// step is empty in a job's own row.
	step string
	// indices are the elements that an array's row stands for.
	indices idset.Set
	name    string
	state   show.State
	// exit is nil where Slurm shows 0:0 whatever the script did.
	exit *job.Exit
	// cancelledBy is a user's name, if one is known.
	cancelledBy string
	waiting

	submitted, eligible, started, ended time.Time
	elapsed, suspended                  time.Duration

	// held is what was allocated, on the nodes.
	held  show.TRES
	nodes []string
	tasks int
	cpu   time.Duration
	// mem and vmem are a step's peaks, and memNode is where the first was, if that is known.
	mem, vmem int64
	memNode   string
}

// waiting is what only a job that waits has.
type waiting struct {
	reason   string
	priority *int64
	// later is whether its start time has yet to come.
	later bool
}

func (r *row) id() string {
	if r.indices.IsZero() {
		return r.withStep(slurm.FormatID(r.job.ID))
	}
	slotLimit := r.job.Array.SlotLimit
	if r.state != show.Pending {
		slotLimit = nil
	}
	return slurm.FormatID(r.job.ID) + "_[" + show.Indices(r.indices, slotLimit) + "]"
}

func (r *row) rawID() string { return r.withStep(strconv.FormatInt(slurm.RawID(r.job.ID), 10)) }

func (r *row) withStep(id string) string {
	if r.step == "" {
		return id
	}
	return id + "." + r.step
}

// size is what it holds, or else asks for.
func (r *row) size() show.TRES {
	if r.attempt == nil {
		return show.Asked(r.job.Resources)
	}
	return r.held
}

// newRow is that of a job which has not started.
func newRow(j *job.Job) row {
	return row{job: j, name: j.BaseName(), state: show.Pending, submitted: j.Created, eligible: j.Eligible}
}

// latestRow describes a job as it is now.
func latestRow(j *job.Job, w waiting, now time.Time) row {
	r := newRow(j)
	switch {
	case j.Phase == job.Waiting:
		r.wait(w, now)
	case j.Phase == job.Active:
		r.run(j.Attempt, now)
		r.state = show.Running // also while its output is delivered: sacct has no COMPLETING
		if j.State(now) == job.StateSuspended {
			r.state = show.Suspended
		}
	case j.Exit == nil:
		r.cancel()
	default:
		r.ended = j.Ended
		if j.Attempt != nil {
			r.run(j.Attempt, now)
			r.ended = j.Attempt.End(j.Ended)
		}
		r.end(*j.Exit)
	}
	return r
}

func (r *row) wait(w waiting, now time.Time) {
	j := r.job
	r.waiting = w
	r.later = j.After.After(now)
	if r.later {
		r.eligible = j.After
	} else if r.eligible.IsZero() && j.AllHolds() == 0 { // in a routing queue, for one
		r.eligible = j.Queued
	}
}

// cancel ends what was deleted while it waited.
func (r *row) cancel() {
	r.state = show.Cancelled
	r.ended = r.job.Modified
	if r.job.Phase == job.Complete {
		r.ended = r.job.Ended
	}
	if e := lastDeletion(r.job); e != nil {
		r.cancelledBy = userOf(e)
		r.ended = e.Time
	}
}

func (r *row) run(a *job.Attempt, now time.Time) {
	r.attempt = a
	r.started = a.Started
	if r.eligible.IsZero() || r.eligible.After(a.Started) {
		r.eligible = a.Started
	}
	r.elapsed = a.Elapsed(now)
	r.suspended = a.Paused
	if !a.Suspended.IsZero() && a.Result == nil {
		r.suspended += now.Sub(a.Suspended)
	}
	r.held = show.Allocated(a)
	r.cpu = a.Usage().CPU
	for _, p := range a.Parts {
		r.nodes = append(r.nodes, p.Node)
	}
}

func (r *row) end(e job.Exit) {
	r.state = show.EndState(e)
	if !stoppedByServer(e) {
		r.exit = &e
	}
	if deletion := lastDeletion(r.job); deletion != nil && r.state == show.Cancelled {
		r.cancelledBy = userOf(deletion)
	}
}

func stoppedByServer(e job.Exit) bool {
	state := show.EndState(e)
	return state == show.Cancelled || state == show.Timeout || state == show.Preempted
}

func lastDeletion(j *job.Job) *job.Event {
	for i, e := range slices.Backward(j.Events) {
		if e.Kind == job.EventDeleted {
			return &j.Events[i]
		}
	}
	return nil
}

func userOf(e *job.Event) string {
	// A user's own name may have an @.
	return e.By[:max(0, strings.LastIndexByte(e.By, '@'))]
}

// earlierRows are the runs after which the job went back to its queue. Only its events tell of them.
func earlierRows(latest *row) (rows []row) {
	j := latest.job
	if j.Attempt == nil {
		return nil
	}
	var start, end *job.Event
	for i := range j.Events {
		switch e := &j.Events[i]; e.Kind {
		case job.EventStarted:
			start, end = e, nil
		case job.EventEnded:
			end = e
		case job.EventRequeued:
			// The events may have been read later than the job, and so have the end of its present run.
			present := latest.attempt != nil && len(rows) >= j.Attempt.Number-1
			if start != nil && end != nil && end.Exit.Kind != job.ExitNotStarted && !present {
				rows = append(rows, earlierRow(j, start, end))
			}
			start = nil
		}
	}
	return rows
}

func earlierRow(j *job.Job, start, end *job.Event) row {
	a := &job.Attempt{Started: start.Time, Result: &job.Result{Exit: end.Exit}}
	for host := range strings.SplitSeq(start.Slots, "+") {
		node, text, _ := strings.Cut(host, "/")
		slots, _ := idset.Parse(text) // the last of a very long list is cut short
		a.Parts = append(a.Parts, job.Part{Share: job.Share{Node: node, Slots: slots}})
	}
	a.Parts[0].Usage = end.Usage
	r := newRow(j)
	r.run(a, end.Time)
	asked := show.Asked(j.Resources)
	r.held.Mem = asked.Mem
	r.held.Named = asked.Named
	r.ended = end.Time
	r.state = show.EndState(end.Exit)
	if r.state != show.NodeFail && r.state != show.Preempted {
		r.state = show.Requeued
	}
	return r
}

// truncate cuts the row's times to a window.
func (r *row) truncate(w window) {
	if r.started.IsZero() {
		return
	}
	if r.started.Before(w.start) {
		r.started = w.start
	}
	if r.ended.IsZero() || r.ended.After(w.end) {
		r.ended = w.end
	}
	r.elapsed = max(0, min(r.elapsed, r.ended.Sub(r.started)))
}
