package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Impact lists the waiting jobs that could no longer run under next, and
// the jobs for which a queue or node that it removes would have to stay.
func (v *View) Impact(next *spec.Spec, now time.Time) (stranded, draining []api.AffectedJob, err error) {
	before, err1 := v.trial(v.Config.InForce, now)
	after, err2 := v.trial(next, now)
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
		if affected.Reason = v.whyDraining(j, next, after); affected.Reason != "" {
			draining = append(draining, affected)
		}
	}
	return stranded, draining, nil
}

// trial is a state without jobs that has the configuration, what is known of the nodes, and every queue that has jobs.
func (v *View) trial(config *spec.Spec, now time.Time) (*State, error) {
	s, err := Load(emptyStore{}, v.Site, now)
	if err != nil {
		return nil, err
	}
	for h := range v.Hosts() {
		s.putHost(&Host{Name: h.Name, Marks: Marks{CPUs: h.CPUs, Memory: h.Memory}})
	}
	withQueues := *config
	withQueues.Queues = maps.Clone(v.Settings.Spec.Queues)
	maps.Copy(withQueues.Queues, config.Queues)
	s.adopt(&withQueues, v.Settings.Revision, now)
	return s, nil
}

func (s *State) whyNever(j *job.Job) string {
	if s.Settings.Spec.Queues[j.Queue].Routes() {
		return ""
	}
	if err := s.admission().CheckPolicy(edit(j)); err != nil {
		return err.Error()
	}
	return ""
}

func (v *View) whyDraining(j *job.Job, next *spec.Spec, after *State) string {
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

type emptyStore struct{}

func (emptyStore) Get(string) ([]byte, error)                            { return nil, store.ErrNotFound }
func (emptyStore) Scan(string, string, func(string, []byte) error) error { return nil }
