package lookback

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/admit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// admitted is j as it would wait in its queue if it were submitted now with these resources, or nil if it would be refused.
func (a Asker) admitted(j *job.Job, asked resource.List) *job.Job {
	v := a.View
	if _, exists := v.Settings.Spec.Queues[j.Queue]; !exists {
		return nil
	}
	again := &job.Job{
		ID: job.NewID(v.NextNumber), Owner: j.Owner, SubmitHost: j.SubmitHost, Dialect: j.Dialect, Interactive: j.Interactive,
		Options: j.Options, Asked: asked, Ruling: j.Ruling.Altered(job.Options{Resources: asked}), Phase: job.Waiting, Created: a.Now, Queued: a.Now,
	}
	arraySize := 0
	if j.Array != nil {
		arraySize = j.Array.Indices.Len()
	}
	site := admit.Site{
		Config: v.Settings.Spec, Policy: v.LastPass.Policy, Snapshot: v.LastPass.Snapshot(), Now: sched.At(a.Now),
		Queued: func(string, string) int { return 0 },
		Rules:  rules.New(v.Settings.Spec), ArraySize: func(*job.Job) int { return arraySize },
	}
	groups := append([]string{j.Group}, site.Policy.GroupsOf(j.Owner)...)
	if site.Refit(again, groups) != nil {
		return nil
	}
	return again
}

// wait is how long a job that is not yet in line would wait, or nil if it is nil or has no date.
func (a Asker) wait(j *job.Job) *resource.Duration {
	if j == nil {
		return nil
	}
	now := sched.At(a.Now)
	snapshot := a.View.LastPass.Snapshot()
	if snapshot.Paused != "" {
		return nil
	}
	snapshot.Cluster.Add(a.View.Entry(j))
	e := snapshot.Estimate(now, j.ID)
	if e.Start >= sched.Unknown || e.AtLeast {
		return nil
	}
	return new(resource.Duration(e.Start - now))
}
