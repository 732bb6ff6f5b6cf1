package srun

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// run is one step, from its wait for room to its record. One goroutine uses it.
type run struct {
	*options
	*cli.Call
	client  *api.Client
	shared  *api.Client
	signals <-chan os.Signal
	// id is that of the calls to all nodes, and exported their variables.
	id        string
	exported  []string
	variables [][]byte
	events    chan event
	output    output

	// first is the job's first node, which may have none of the tasks.
	first *node
	plan  *plan
	nodes []*node
	// busy counts the nodes whose tasks are not done, and behind those that have yet to take some input.
	busy, behind int
	// barrier has the pairs of the nodes that are in it, which inBarrier counts.
	barrier   step.Barrier
	inBarrier int
	// firstExit is nil while all tasks run.
	firstExit *step.Exit
	restore   func()

	ending
}

// do returns an Exit.
func (r *run) do(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r.shared = channel.Shared(ctx, r.client)
	r.id = rand.Text()
	r.events = make(chan event)
	r.output.failed = make(chan error, 1)
	r.restore = func() {}
	if !r.job.inherits {
		r.environ = withoutJob(r.environ)
	}
	r.exported, _ = request.Exported(r.Export, r.environ)
	r.variables = asBytes(r.exported)
	want, err := r.want(ctx)
	if err != nil {
		return r.refused(err)
	}
	for _, warning := range r.Warnings() {
		r.sayf("Warning: %s", warning)
	}
	dismiss, err := startGuard(r.job.id, r.id)
	if err != nil {
		return r.refused(err)
	}
	defer func() { dismiss(r.first.closed && !slices.ContainsFunc(r.nodes, (*node).isAtWork)) }()
	r.first = r.connect(ctx, 0)
	r.first.send(step.Order{Reserve: &want})
	grant, err := r.awaitGrant()
	if err != nil {
		r.finish()
		return r.refused(err)
	}
	input, err := r.launch(ctx, grant)
	if err != nil {
		r.worst = job.Exit{Code: 1}
		r.finish()
		return call.Errorf(r.Call, 1, "%v", err)
	}
	r.follow(input)
	r.restore()
	r.finish()
	return &cli.Exit{Status: r.status()}
}

func (n *node) isAtWork() bool { return !n.done }

// jobName is the job's id as Slurm's messages have it.
func (r *run) jobName() string {
	id, _, _ := job.ParseID(r.job.id) // the server will refuse one that is none
	return fmt.Sprint(slurm.RawID(id))
}

func (r *run) refused(err error) error {
	lead := "Unable to create step for job " + r.jobName()
	if refusal, ok := errors.AsType[*step.Refusal](err); ok {
		return call.Errorf(r.Call, 1, "%s\n%s: %s", refusal.Detail, lead, refusalWords(refusal))
	}
	return call.Refused(r.Call, lead, err)
}

func (r *run) awaitGrant() (*step.Grant, error) {
	var tell, giveUp <-chan time.Time
	told := false
	for {
		select {
		case e := <-r.events:
			switch {
			case e.ended:
				e.closed = true
				return nil, cmp.Or(e.err, errors.New("the job has ended"))
			case e.report.Refusal != nil:
				return nil, e.report.Refusal
			case e.report.Ending:
				return nil, errors.New("the job is ending")
			case e.report.Waiting && r.immediate > 0:
				giveUp = time.After(r.immediate)
			case e.report.Waiting:
				tell = time.After(time.Second)
			case e.report.Grant != nil:
				if told {
					r.sayf("Step created for job %s", r.jobName())
				}
				return e.report.Grant, nil
			}
		case <-tell:
			told = true
			r.sayf("Job %s step creation temporarily disabled, retrying (Requested nodes are busy)", r.jobName())
		case <-giveUp:
			return nil, fmt.Errorf("%s", "Requested nodes are busy")
		case s := <-r.signals:
			if isFatal(s) {
				return nil, r.Failf(1, "Cancelled pending job step with signal %d", s)
			}
		}
	}
}

// launch starts the tasks, and returns the pieces of their input, if that comes through srun.
func (r *run) launch(ctx context.Context, grant *step.Grant) (input <-chan []byte, err error) {
	r.job.attempt = grant.Job.Attempt.Number
	p, err := newPlan(r.options, grant)
	if err != nil {
		return nil, err
	}
	r.plan = p
	source, err := p.openOwn(p.stdin, os.O_RDONLY, os.Stdin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", "Could not open stdin file", err)
	}
	if err := r.output.open(p); err != nil {
		return nil, err
	}
	if r.pty {
		r.restore = r.useTerminal()
	}
	reads := false
	for place, l := range p.launches(r.exported) {
		n := r.first
		if part := p.Shares[place].Part; part > 0 {
			n = r.connect(ctx, part)
		}
		n.host = p.host(place)
		for _, task := range l.Tasks {
			n.reads = n.reads || task.Stdin.Path == nil
		}
		reads = reads || n.reads
		n.send(step.Order{Launch: l})
		r.nodes = append(r.nodes, n)
	}
	r.busy = len(r.nodes)
	if !reads {
		return nil, nil
	}
	pieces := make(chan []byte)
	go readInput(source, pieces)
	return pieces, nil
}

// follow returns when every node is done, or has been given up.
func (r *run) follow(input <-chan []byte) {
	var limit <-chan time.Time
	if walltime := r.Given.Resources.Walltime; walltime > 0 {
		limit = time.After(walltime.Std())
	}
	for r.busy > 0 {
		next := input
		if r.behind > 0 {
			next = nil
		}
		select {
		case e := <-r.events:
			r.take(e)
		case piece, more := <-next:
			r.feed(piece)
			if !more {
				input = nil
			}
		case s := <-r.signals:
			r.onSignal(s.(syscall.Signal))
		case err := <-r.output.failed:
			r.loseOutput(err)
		case <-limit:
			r.errorf("*** STEP %s CANCELLED DUE TO TIME LIMIT ***", r.plan.name())
			r.stop(job.ExitOverWalltime, syscall.SIGTERM)
		case <-r.alarm:
			r.onAlarm()
		}
	}
	if len(r.output.failed) > 0 {
		r.loseOutput(<-r.output.failed)
	}
}

// feed passes on a piece of the input, or with nil its end.
func (r *run) feed(piece []byte) {
	for _, n := range r.nodes {
		if !n.reads || n.done {
			continue
		}
		n.send(step.Order{Input: piece, EndInput: piece == nil})
		if piece != nil {
			n.behind = true
			r.behind++
		}
	}
}

func (r *run) caughtUp(n *node) {
	if n.behind {
		n.behind = false
		r.behind--
	}
}

func (r *run) take(e event) {
	report := e.report
	switch {
	case e.ended:
		e.closed = true
		if e.host != "" && !e.done {
			r.lose(e.node, e.err)
		} else if e.node == r.first { // with it go the step's room and its record
			r.stop(job.ExitStopped, syscall.SIGKILL)
		}
	case report.Trouble != "":
		r.restore()
		r.errorf("%s: %s", e.host, report.Trouble)
	case report.Used != nil:
		r.count(e.node, *report.Used)
		r.first.offer(step.Order{Used: new(r.used)})
	case report.InputTaken:
		r.caughtUp(e.node)
	case report.Cancelled:
		r.cancelled()
	case report.Ending:
		r.jobEnding = true
	case report.Barrier != nil:
		r.enterBarrier(*report.Barrier)
	}
	r.noteExits(e.node, report.Exits)
	if report.Abort != nil {
		r.abort(*report.Abort)
	}
	if report.Done != nil {
		r.count(e.node, *report.Done)
		r.markDone(e.node)
		if e.node != r.first {
			e.send(step.Order{Leave: true})
		}
	}
	if r.inBarrier > 0 && r.firstExit != nil {
		r.abort(step.Abort{Code: 1, Reason: fmt.Sprintf("task %d has ended, and the others wait for it", r.firstExit.Rank)})
	}
}

// count takes in all that a node's tasks have used so far.
func (r *run) count(n *node, used job.StepResult) {
	more := max(0, used.CPU-n.cpu)
	n.cpu += more
	r.used.CPU += more
	r.used.Mem = max(r.used.Mem, used.Mem)
}

func (r *run) markDone(n *node) {
	if !n.done {
		n.done = true
		r.busy--
		r.caughtUp(n)
	}
}

func (r *run) enterBarrier(b step.Barrier) {
	if r.barrier.Pairs == nil {
		r.barrier.Pairs = map[string]string{}
	}
	maps.Copy(r.barrier.Pairs, b.Pairs)
	r.inBarrier++
	if r.inBarrier < len(r.nodes) {
		return
	}
	all := r.barrier
	r.barrier, r.inBarrier = step.Barrier{}, 0
	for _, n := range r.nodes {
		n.send(step.Order{Barrier: &all})
	}
}

// finish has the step recorded and its room freed, so that the next one need not wait. It also
// lets the other nodes hear that their output has arrived, since they keep it until then.
func (r *run) finish() {
	r.first.send(step.Order{Finish: new(r.result())})
	open := 0
	for _, n := range append([]*node{r.first}, r.nodes...) {
		if !n.closed && !n.awaited && (n.done || n == r.first) {
			n.awaited = true
			open++
		}
	}
	for giveUp := time.After(lastWordWait); open > 0; {
		select {
		case e := <-r.events:
			if e.ended && e.awaited {
				e.closed = true
				open--
			}
		case <-giveUp:
			return
		}
	}
}
