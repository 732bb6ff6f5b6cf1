package query

import (
	"errors"
	"fmt"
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
	whyStranded := func(j *job.Job) string {
		k := kind{j.Queue, j.Owner, j.Group, j.Resources}
		why, known := verdicts[k]
		if !known && before.whyNever(j) == "" {
			why = after.whyNever(j)
		}
		verdicts[k] = why
		return why
	}
	for j := range v.ScanJobs() {
		_, isElement := j.ID.Index()
		if j.Phase == job.Complete || isElement && j.Phase == job.Waiting {
			continue
		}
		affected := api.AffectedJob{ID: j.ID.On(v.Name()), User: j.Owner}
		if j.Phase == job.Waiting {
			affected.Reason = whyStranded(j)
		}
		if affected.Reason != "" {
			stranded = append(stranded, affected)
			continue
		}
		affected.Reason = whyDraining(v, j, next, after)
		if affected.Reason != "" {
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
		for _, p := range j.Attempt.Parts {
			was := v.Host(p.Node)
			is := after.Host(p.Node)
			if was != nil && was.Draining == nil && (is == nil || is.Node == nil) {
				return fmt.Sprintf("runs on %s, which is removed", p.Node)
			}
			if was != nil && is != nil && was.Away() == "" && is.Away() != "" {
				return fmt.Sprintf("runs on %s, which goes away: leave it on until the job has ended", p.Node)
			}
		}
	}
	if _, kept := next.Queues[j.Queue]; !kept && !v.Settings.Draining[j.Queue] {
		return fmt.Sprintf("is in queue %s, which is removed", j.Queue)
	}
	return ""
}
