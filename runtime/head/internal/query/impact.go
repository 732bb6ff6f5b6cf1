package query

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Impact lists the waiting jobs that could no longer run under next, and
// the jobs for which a queue or node that it removes would have to stay.
func Impact(v *state.View, next *spec.Spec, now time.Time) (stranded, draining []api.AffectedJob, err error) {
	before, err1 := newTrial(v, v.Config.InForce, now)
	after, err2 := newTrial(v, next, now)
	if err := errors.Join(err1, err2); err != nil {
		return nil, nil, err
	}
	type kind struct {
		queue, owner, group string
		resources           resource.List
	}
	verdicts := map[kind]string{}
	for j := range v.Glance() {
		if _, isElement := j.ID.Index(); j.Phase == job.Complete || isElement && j.Phase == job.Waiting {
			continue
		}
		affected := api.AffectedJob{ID: j.ID.On(v.Name()), User: j.Owner}
		if k := (kind{j.Queue, j.Owner, j.Group, j.Resources}); j.Phase == job.Waiting {
			if _, known := verdicts[k]; !known && before.whyNever(j) == "" {
				verdicts[k] = after.whyNever(j)
			}
			if affected.Reason = verdicts[k]; affected.Reason != "" {
				stranded = append(stranded, affected)
				continue
			}
			verdicts[k] = ""
		}
		if affected.Reason = whyDraining(v, j, next, after); affected.Reason != "" {
			draining = append(draining, affected)
		}
	}
	return stranded, draining, nil
}

// trial is a cluster without jobs under some configuration.
type trial struct {
	*state.View
	admission admit.Site
}

func newTrial(v *state.View, config *spec.Spec, now time.Time) (trial, error) {
	empty, err := state.Trial(v, config, now)
	if err != nil {
		return trial{}, err
	}
	pass := empty.LastPass
	return trial{empty, admit.Site{Config: empty.Settings.Spec, Policy: pass.Policy, Snapshot: pass.Snapshot(), Now: sched.At(now)}}, nil
}

// whyNever is why the job could never run, or "".
func (t trial) whyNever(j *job.Job) string {
	if t.Settings.Spec.Queues[j.Queue].Routes() {
		return ""
	}
	if err := t.admission.CheckPolicy(new(*j)); err != nil {
		return err.Error()
	}
	return ""
}

func whyDraining(v *state.View, j *job.Job, next *spec.Spec, after trial) string {
	if j.Phase == job.Active && j.Attempt != nil {
		if i := slices.IndexFunc(j.Attempt.Parts, func(p job.Part) bool {
			was, is := v.Host(p.Node), after.Host(p.Node)
			return was != nil && was.Draining == nil && (is == nil || is.Node == nil)
		}); i >= 0 {
			return fmt.Sprintf("runs on %s, which is removed", j.Attempt.Parts[i].Node)
		}
	}
	if _, kept := next.Queues[j.Queue]; !kept && !v.Settings.Draining[j.Queue] {
		return fmt.Sprintf("is in queue %s, which is removed", j.Queue)
	}
	return ""
}
