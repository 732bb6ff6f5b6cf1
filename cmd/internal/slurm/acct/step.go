package acct

import (
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// steps are the rows below a run's: that of its script, if it has one, and then those of srun.
func (r *row) steps(now time.Time) (rows []row) {
	if r.attempt == nil {
		return nil
	}
	launched := r.attempt.Steps.List()
	if !r.job.Interactive {
		rows = append(rows, r.batchStep(launched))
	}
	for _, s := range launched {
		rows = append(rows, r.launchedStep(s, now))
	}
	return rows
}

// batchStep has all that the job used outside its other steps, on any node.
func (r *row) batchStep(others []job.Step) row {
	a := r.attempt
	step := row{
		job: r.job, attempt: a, step: slurm.BatchStep, name: slurm.BatchStep, state: r.state,
		submitted: r.started, eligible: r.started, started: r.started, ended: r.ended, elapsed: r.elapsed, suspended: r.suspended,
		held: show.Allocated(&job.Attempt{Parts: a.Parts[:1]}), nodes: r.nodes[:1], tasks: 1, cpu: r.cpu,
	}
	for _, s := range others {
		step.cpu = max(0, step.cpu-s.CPU)
	}
	for _, p := range a.Parts {
		if p.Usage.Mem > step.mem {
			step.mem = p.Usage.Mem
			step.memNode = p.Node
		}
		step.vmem = max(step.vmem, p.Usage.VMem)
	}
	switch {
	case !r.state.Over():
	case a == r.job.Attempt:
		step.endStep(*r.job.Exit)
	default:
		step.endStep(a.Result.Exit)
	}
	return step
}

func (r *row) launchedStep(s job.Step, now time.Time) row {
	step := row{
		job: r.job, attempt: r.attempt, step: strconv.Itoa(s.Number), name: s.Name, state: r.state,
		submitted: s.Started, eligible: s.Started, started: s.Started, ended: s.Ended,
		nodes: r.attempt.NodesOf(s), tasks: s.Tasks, cpu: s.CPU, mem: s.Mem,
	}
	// A step may use all of the job's memory and GPUs on its nodes.
	var on job.Attempt
	for i, p := range r.attempt.Parts {
		if s.Parts.Has(i) {
			on.Parts = append(on.Parts, p)
		}
	}
	step.held = show.Allocated(&on)
	step.held.CPUs = s.Procs
	if len(step.nodes) == 1 && s.Mem > 0 {
		step.memNode = step.nodes[0]
	}
	switch {
	case !s.Ended.IsZero():
		step.endStep(s.Exit)
	case r.state == show.NodeFail:
		step.ended = r.ended
		step.endStep(job.ExitLost.Exit())
	case r.state.Over():
		step.ended = r.ended
		step.endStep(job.ExitStopped.Exit())
	}
	if !step.ended.IsZero() {
		now = step.ended
	}
	step.elapsed = max(0, now.Sub(s.Started))
	return step
}

// endStep differs from a job's end: Slurm calls every step that a signal ended cancelled.
func (r *row) endStep(e job.Exit) {
	r.exit = &e
	r.state = show.EndState(e)
	if stoppedByServer(e) || r.state == show.Failed && e.Signal != 0 {
		r.state = show.Cancelled
	}
}

// derivedExit is the highest of those steps' that ended by themselves, or nil.
func (r *row) derivedExit() (highest *job.Exit) {
	if r.attempt == nil {
		return nil
	}
	most := 0
	for _, s := range r.attempt.Steps.List() {
		code, signal := show.CodeAndSignal(s.Exit)
		if status := code<<8 | signal; status > most && !stoppedByServer(s.Exit) {
			most = status
			highest = &s.Exit
		}
	}
	return highest
}
