package scontrol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// problem is why one job cannot be acted on, in Slurm's words.
type problem string

func (p problem) Error() string { return string(p) }

const (
	unknownJob problem = "Invalid job id specified"
	finished   problem = "Job has already finished"
	pending    problem = "Job is pending execution"
	notPending problem = "Job is no longer pending execution"
)

// target is an id as typed, with its unfinished rows. There is at least one.
type target struct {
	jobs.Pick
	rows []*jobs.Row
}

// id is what to send with Indices: the job, or the array of the elements.
func (t target) id() string {
	id := t.rows[0].ID
	if _, isElement := id.Index(); isElement {
		id = id.Array()
	}
	return id.String()
}

// eachTarget acts on each job of a list, or on those of JobName=NAME. It reports refusals, and goes on.
func (c *control) eachTarget(ctx context.Context, keyword string, args []string, act func(target) error) error {
	picks, err := c.picks(ctx, args)
	if err == nil && len(picks) == 0 {
		err = failure("too few arguments for keyword:%s", keyword)
	}
	if err != nil {
		return err
	}
	for _, p := range picks {
		rows, _, err := c.List(ctx, []jobs.Pick{p})
		if err != nil {
			return err
		}
		left := slices.DeleteFunc(slices.Clone(rows), func(r *jobs.Row) bool { return r.State.Over() })
		switch {
		case len(rows) == 0:
			err = unknownJob
		case len(left) == 0:
			err = finished
		default:
			err = act(target{p, left})
		}
		if err := c.report(p.Text, err); err != nil {
			return err
		}
	}
	return nil
}

func (c *control) picks(ctx context.Context, args []string) (picks []jobs.Pick, err error) {
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		var more []jobs.Pick
		switch strings.ToLower(key) {
		case "name", "jobname":
			more, err = c.named(ctx, value)
		case "job", "jobid":
			more, err = jobs.ParsePicks(value, false)
		default:
			more, err = jobs.ParsePicks(arg, false)
		}
		if bad, isBad := errors.AsType[jobs.BadID](err); isBad {
			return nil, failure("%s for job %.80s", unknownJob, string(bad))
		}
		if err != nil {
			return nil, err
		}
		picks = append(picks, more...)
	}
	return picks, nil
}

// named picks the caller's own unfinished jobs of a name.
func (c *control) named(ctx context.Context, name string) (picks []jobs.Pick, err error) {
	identity, err := c.Client.Identity(ctx)
	if err != nil {
		return nil, err
	}
	l := jobs.Lister{Client: c.Client, Filter: jobs.Filter{Users: []string{identity.User}, Names: []string{name}, States: jobs.Unfinished()}}
	rows, _, err := l.List(ctx, nil)
	if err == nil && len(rows) == 0 {
		return nil, failure("You have no job named %.80s", name)
	}
	for _, r := range rows {
		picks = append(picks, r.Pick())
	}
	return picks, err
}

// report prints why a job was not changed. It returns an error after which there is no use in going on.
func (c *control) report(id string, err error) error {
	refusal, isRefusal := errors.AsType[*api.Error](err)
	_, isProblem := errors.AsType[problem](err)
	switch {
	case isProblem:
		fmt.Fprintln(c.Stderr, cli.Printable(fmt.Sprintf("%v for job %s", err, id)))
	case isRefusal && refusal.Code != api.Unreachable:
		fmt.Fprintln(c.Stderr, cli.Printable(fmt.Sprintf("%s for job %s: %s", refusalWords(refusal.Code), id, refusal.Cause)))
	default:
		return err
	}
	c.failed = true
	return nil
}

func refusalWords(code api.Code) string {
	switch code {
	case api.JobRunning:
		return string(notPending)
	case api.NotRerunnable, api.BadState:
		return "Requested operation is presently disabled"
	}
	return call.Words(code)
}

// hold gives another's job a hold that its owner cannot lift, if the caller may.
func (c *control) hold(ctx context.Context, args []string) error {
	identity, err := c.Client.Identity(ctx)
	if err != nil {
		return err
	}
	return c.eachTarget(ctx, "hold", args, func(t target) error {
		if t.rows[0].Brief.Owner != identity.User {
			err := c.Client.Hold(ctx, t.id(), api.HoldChange{Holds: job.OtherHold, Indices: t.Indices})
			if !jobs.Refused(err, api.Unauthorized) {
				return err
			}
		}
		return c.Client.Hold(ctx, t.id(), api.HoldChange{Holds: job.UserHold, Indices: t.Indices})
	})
}

func (c *control) userHold(ctx context.Context, args []string) error {
	return c.eachTarget(ctx, "uhold", args, func(t target) error {
		return c.Client.Hold(ctx, t.id(), api.HoldChange{Holds: job.UserHold, Indices: t.Indices})
	})
}

func (c *control) release(ctx context.Context, args []string) error {
	return c.eachTarget(ctx, "release", args, func(t target) error {
		holds := job.UserHold
		for _, r := range t.rows {
			holds |= r.Holds &^ job.SlotLimitHold
		}
		return c.Client.Release(ctx, t.id(), api.HoldChange{Holds: holds, Indices: t.Indices})
	})
}

// eachStarted acts on each job or element of a list that has started.
func (c *control) eachStarted(ctx context.Context, keyword string, args []string, act func(id string) error) error {
	return c.eachTarget(ctx, keyword, args, func(t target) error {
		started := slices.DeleteFunc(t.rows, func(r *jobs.Row) bool { return r.State == show.Pending })
		if len(started) == 0 {
			return pending
		}
		for _, r := range started {
			if err := c.report(r.Label(), act(r.ID.String())); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *control) requeue(ctx context.Context, args []string) error {
	return c.eachStarted(ctx, "requeue", args, func(id string) error { return c.Client.Requeue(ctx, id, api.Requeuing{}) })
}

func (c *control) requeueHeld(ctx context.Context, args []string) error {
	return c.eachStarted(ctx, "requeuehold", args, func(id string) error { return c.Client.Requeue(ctx, id, api.Requeuing{Hold: true}) })
}

func (c *control) suspend(ctx context.Context, args []string) error {
	return c.eachStarted(ctx, "suspend", args, func(id string) error { return c.Client.Signal(ctx, id, api.Signal{Name: "suspend"}) })
}

func (c *control) resume(ctx context.Context, args []string) error {
	return c.eachStarted(ctx, "resume", args, func(id string) error { return c.Client.Signal(ctx, id, api.Signal{Name: "resume"}) })
}

func (c *control) notify(ctx context.Context, args []string) error {
	if len(args) < 2 {
		return failure("too few arguments for keyword:notify")
	}
	message := api.Message{Text: strings.Join(args[1:], " ")}
	return c.eachStarted(ctx, "notify", args[:1], func(id string) error { return c.Client.Message(ctx, id, message) })
}
