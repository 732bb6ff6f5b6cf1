package scancel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// atOnce is how many requests are under way together, so that the server commits them in one batch.
const atOnce = 16

const unknownJob = "Invalid job id specified"

// sendAll passes over the jobs that the caller may not cancel, unless othersToo says that they were asked for.
func (c *cancellation) sendAll(ctx context.Context, targets []jobs.Pick, othersToo bool) error {
	for batch := range slices.Chunk(targets, atOnce) {
		errs := make([]error, len(batch))
		var wg sync.WaitGroup
		for i, p := range batch {
			wg.Go(func() { errs[i] = c.send(ctx, p) })
		}
		wg.Wait()
		for i, p := range batch {
			if !othersToo && jobs.Refused(errs[i], api.Unauthorized) {
				continue
			}
			if err := c.report(ctx, p, errs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// ends reports whether the target is to be cancelled, rather than signalled.
func (c *cancellation) ends(p jobs.Pick) bool {
	return c.signal == job.SignalKill && (p.Step == "" || p.Step == slurm.BatchStep)
}

func (c *cancellation) send(ctx context.Context, p jobs.Pick) error {
	array := job.NewID(p.Number).Array()
	switch {
	case p.Indices.Len() > 1 && c.ends(p):
		return c.Client.Delete(ctx, p.OnServer(array), api.Deletion{Indices: p.Indices})
	case p.Indices.Len() > 1:
		return c.signalElements(ctx, p)
	}
	err := c.sendTo(ctx, p, p.ID())
	if p.Indices.IsZero() && jobs.Refused(err, api.UnknownJob) {
		return c.sendTo(ctx, p, array)
	}
	return err
}

// signalElements signals those of the picked that run.
func (c *cancellation) signalElements(ctx context.Context, p jobs.Pick) error {
	l := jobs.Lister{Client: c.Client, Filter: jobs.Filter{States: []show.State{show.Running, show.Suspended}}}
	rows, _, err := l.List(ctx, []jobs.Pick{p})
	if err == nil && len(rows) == 0 {
		return api.Errorf(api.BadState, "none of these elements is running")
	}
	for _, r := range rows {
		err = errors.Join(err, c.sendTo(ctx, p, r.ID))
	}
	return err
}

func (c *cancellation) sendTo(ctx context.Context, p jobs.Pick, id job.ID) error {
	text := p.OnServer(id)
	signal := api.AimedSignal{Number: c.signal, To: job.ToTasks}
	switch {
	case c.ends(p):
		return c.Client.Delete(ctx, text, api.Deletion{})
	case p.Step != "" && p.Step != slurm.BatchStep:
		step, err := strconv.Atoi(p.Step)
		if err != nil {
			return jobs.BadID(p.Text)
		}
		signal.Step = &step
	case c.full:
		return c.Client.Signal(ctx, text, api.Signal{Name: strconv.Itoa(c.signal)})
	case c.script || p.Step == slurm.BatchStep:
		signal.To = job.ToScript
	}
	return c.Client.SignalSome(ctx, text, signal)
}

// report tells what became of a target. It returns an error after which there is no use in going on.
func (c *cancellation) report(ctx context.Context, p jobs.Pick, err error) error {
	switch {
	case c.verbose && c.ends(p):
		fmt.Fprintf(c.Stderr, "%s: Terminating job %s\n", c.Name, p.Text)
	case c.verbose:
		fmt.Fprintf(c.Stderr, "%s: Signal %d to job %s\n", c.Name, c.signal, p.Text)
	}
	refusal, isRefusal := errors.AsType[*api.Error](err)
	if !isRefusal || refusal.Code == api.Unreachable {
		return err
	}
	words := call.Words(refusal.Code)
	switch {
	case refusal.Code == api.BadState && c.ends(p):
		words = "Job/step already completing or completed"
	case refusal.Code != api.UnknownJob:
		words += ": " + refusal.Cause
	}
	gone := refusal.Code == api.UnknownJob || refusal.Code == api.BadState
	if refusal.Code == api.BadArray { // which is also the answer for indices in too many ranges
		gone = !c.anyLeft(ctx, p)
	}
	harmless := gone && (c.ends(p) || c.quiet)
	if !harmless || c.verbose {
		c.complain(p, words)
	}
	c.failed = c.failed || !harmless
	return nil
}

// anyLeft reports whether some of the picked may be unfinished.
func (c *cancellation) anyLeft(ctx context.Context, p jobs.Pick) bool {
	l := jobs.Lister{Client: c.Client, Filter: jobs.Filter{States: jobs.Unfinished()}}
	rows, _, err := l.List(ctx, []jobs.Pick{p})
	return err != nil || len(rows) > 0
}

func (c *cancellation) complain(p jobs.Pick, words string) {
	fmt.Fprintln(c.Stderr, call.Errorf(c.Call, 1, "Kill job error on job id %s: %s", p.Text, words))
}
