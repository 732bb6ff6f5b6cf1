package scontrol

import (
	"context"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// setting is KEY=VALUE, with the key in lower case.
type setting struct{ key, value, typed string }

func (c *control) update(ctx context.Context, args []string) error {
	var settings []setting
	for i, arg := range args {
		key, value, assigns := strings.Cut(arg, "=")
		switch {
		case assigns:
			settings = append(settings, setting{strings.ToLower(key), value, arg})
		case i == 1 && len(settings) == 0: // as in "update job 12 TimeLimit=5"
			settings = append(settings, setting{strings.ToLower(args[0]), arg, arg})
		case i > 0 || len(args) == 1:
			return failure("Invalid input: %.80s is not KEY=VALUE", arg)
		}
	}
	take := func(keys ...string) (string, bool) {
		i := slices.IndexFunc(settings, func(s setting) bool { return slices.Contains(keys, s.key) })
		if i < 0 {
			return "", false
		}
		value := settings[i].value
		settings = slices.Delete(settings, i, i+1)
		return value, true
	}
	if ids, found := take("jobid", "job"); found {
		return c.updateJobs(ctx, ids, settings)
	}
	if names, found := take("nodename", "node"); found {
		return c.updateNodes(ctx, names, settings)
	}
	if _, found := take("partitionname", "partition"); found {
		return call.Errorf(c.Call, 1, "update PartitionName is not supported: %s", useFiles)
	}
	if _, found := take("reservationname", "reservation"); found {
		return call.Errorf(c.Call, 1, "update ReservationName is not supported: use setres and releaseres")
	}
	return failure("No valid entity in update command: give JobId= or NodeName=")
}

func (c *control) updateJobs(ctx context.Context, ids string, settings []setting) error {
	if len(settings) == 0 {
		return failure("No changes specified")
	}
	u, err := parseUpdate(settings, c.Clock.Now)
	if err != nil {
		return err
	}
	c.Detail = true
	return c.eachTarget(ctx, "update", []string{"jobid=" + ids}, func(t target) error {
		if u.throttle != nil && t.rows[0].Tasks() == "" {
			return problem("ArrayTaskThrottle needs an array, and there is none")
		}
		if u.throttle == nil || len(settings) > 1 {
			if err := c.updateRows(ctx, t, u); err != nil {
				return err
			}
		}
		if u.throttle == nil {
			return nil
		}
		// This comes last, or the elements that it lets start would miss the other changes.
		return c.Client.Alter(ctx, t.id(), api.Alteration{SlotLimit: u.throttle})
	})
}

func (c *control) updateRows(ctx context.Context, t target, u *jobUpdate) error {
	for _, r := range changeable(t, u) {
		if err := c.report(r.Label(), c.updateRow(ctx, t, r, u)); err != nil {
			return err
		}
	}
	return nil
}

// changeable is the rows to alter. One stands for all that wait of a whole array.
// Those with a record follow it if their new values depend on their own old ones.
func changeable(t target, u *jobUpdate) []*jobs.Row {
	if !t.Indices.IsZero() || !t.rows[0].ID.IsArray() {
		return t.rows
	}
	relative := u.extension != 0 || u.resizes()
	return slices.DeleteFunc(slices.Clone(t.rows), func(r *jobs.Row) bool {
		return r != t.rows[0] && r.State == show.Pending && (r.ID.IsArray() || !relative)
	})
}

func (c *control) updateRow(ctx context.Context, t target, r *jobs.Row, u *jobUpdate) error {
	a, err := u.alteration(ctx, c.Client, r)
	if err != nil {
		return err
	}
	if !t.Indices.IsZero() {
		a.Indices = r.Indices
	}
	err = c.Client.Alter(ctx, r.ID.String(), a)
	if r.State != show.Pending && jobs.Refused(err, api.BadState) {
		return notPending
	}
	if err != nil || !u.hold {
		return err
	}
	return c.Client.Hold(ctx, r.ID.String(), api.HoldChange{Holds: job.UserHold, Indices: a.Indices})
}

// updateNodes sets what pbsnodes sets. All else about a node is configuration.
func (c *control) updateNodes(ctx context.Context, list string, settings []setting) error {
	var marks api.NodeMarks
	for _, s := range settings {
		switch state := strings.ToUpper(s.value); {
		case s.key == "reason":
			marks.Note = &s.value
		case s.key == "state" && state == "DRAIN":
			marks.Offline = new(true)
		case s.key == "state" && (state == "RESUME" || state == "UNDRAIN" || state == "IDLE"):
			marks.Offline = new(false)
		case s.key == "state":
			return call.Errorf(c.Call, 1, "%.80s is not supported: use State=DRAIN or State=RESUME", s.typed)
		default:
			return call.Errorf(c.Call, 1, "%.80s is not supported: %s", s.typed, useFiles)
		}
	}
	switch {
	case marks == api.NodeMarks{}:
		return failure("No changes specified")
	case marks.Note != nil:
	case *marks.Offline:
		return failure("You must specify a reason when DOWNING or DRAINING a node. Request denied")
	default:
		marks.Note = new("")
	}
	names, err := c.expand(list)
	if err != nil {
		return err
	}
	all, err := c.Client.Nodes(ctx)
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, n := range all.Nodes {
		known[n.Name] = true
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !known[name] }); i >= 0 {
		return failure("slurm_update error: Invalid node name specified: %s", names[i])
	}
	for _, name := range names {
		if err := c.Client.MarkNode(ctx, name, marks); err != nil {
			return call.Refused(c.Call, "slurm_update", err)
		}
	}
	return nil
}
