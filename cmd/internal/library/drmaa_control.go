package library

import (
	"cmp"
	"context"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// action is a DRMAA_CONTROL of drmaa.h.
type action int

const (
	suspend action = iota
	resume
	hold
	releaseHold
	terminate
)

// control takes an action, "one" or "session", and jobs. Of a session's jobs, it passes over those in the wrong state.
func (c *call) control(ctx context.Context, args []string) ([]string, error) {
	number, err := strconv.Atoi(args[0])
	a := action(number)
	if err != nil || a < suspend || a > terminate {
		return nil, invalidArgument.errorf("there is no action %s", args[0])
	}
	ids := args[2:]
	if args[1] == "one" && len(ids) == 1 {
		return nil, c.controlOne(ctx, a, ids[0])
	}
	var failure error
	for _, t := range targetsOf(ids, a) {
		err := c.act(ctx, a, t)
		switch codeOf(err) {
		case api.BadState, api.UnknownJob:
		case api.Unreachable:
			return nil, err
		default:
			failure = cmp.Or(failure, err)
		}
	}
	return nil, failure
}

func (c *call) controlOne(ctx context.Context, a action, id string) error {
	j, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	if !a.suits(j) {
		return a.wrongState(id)
	}
	err = c.act(ctx, a, target{id: id})
	if code := codeOf(err); code == api.BadState || code == api.UnknownJob {
		return a.wrongState(id)
	}
	return err
}

// suits is stricter than qhold and qrls, as DRMAA asks.
func (a action) suits(j *api.Job) bool {
	switch {
	case j.State == job.StateComplete:
		return false
	case j.Array != nil:
		return true
	case a == hold:
		return j.Phase == job.Waiting
	case a == releaseHold:
		return j.Holds&job.UserHold != 0
	case a == suspend:
		return j.State == job.StateRunning
	case a == resume:
		return j.State == job.StateSuspended
	}
	return true
}

// wrongState is no error for terminate, since the job is then over or on its way out.
func (a action) wrongState(id string) error {
	switch a {
	case suspend:
		return suspendInconsistent.errorf("job %s is not running", id)
	case resume:
		return resumeInconsistent.errorf("job %s is not suspended", id)
	case hold:
		return holdInconsistent.errorf("job %s is not waiting to start", id)
	case releaseHold:
		return releaseInconsistent.errorf("job %s has no user hold", id)
	}
	return nil
}

// target is a job, or some elements of an array.
type target struct {
	id      string
	indices idset.Set
}

// targetsOf makes one request of an array's elements, where the action allows it.
func targetsOf(ids []string, a action) (targets []target) {
	var arrays []job.ID
	indices := map[job.ID][]int{}
	for _, text := range ids {
		id, _, err := job.ParseID(text)
		index, isElement := id.Index()
		if err != nil || !isElement || a == suspend || a == resume {
			targets = append(targets, target{id: text})
			continue
		}
		if indices[id.Array()] == nil {
			arrays = append(arrays, id.Array())
		}
		indices[id.Array()] = append(indices[id.Array()], index)
	}
	for _, array := range arrays {
		targets = append(targets, target{array.String(), idset.Of(indices[array]...)})
	}
	return targets
}

func (c *call) act(ctx context.Context, a action, t target) error {
	holds := api.HoldChange{Holds: job.UserHold, Indices: t.indices}
	switch a {
	case suspend:
		return c.client.Signal(ctx, t.id, api.Signal{Name: "suspend"})
	case resume:
		return c.client.Signal(ctx, t.id, api.Signal{Name: "resume"})
	case hold:
		return c.client.Hold(ctx, t.id, holds)
	case releaseHold:
		return c.client.Release(ctx, t.id, holds)
	}
	return c.client.Delete(ctx, t.id, api.Deletion{Indices: t.indices})
}
