package query

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Scheduler is the scheduler's settings in force.
func Scheduler(v *state.View, now time.Time) api.Scheduler {
	p := v.LastPass.Policy
	snapshot := v.LastPass.Snapshot()
	s := api.Scheduler{Now: now.In(p.Zone), Paused: snapshot.Paused, Scheduler: p.Scheduler, Partitions: map[string][]string{}}
	// Clients are told the weight in effect, whether or not the site has set it.
	s.Weights.Job, _ = p.Scheduler.JobWeight()
	s.Weights.JobZero = s.Weights.Job == 0
	for _, name := range p.Matching(nil) {
		partition := p.Partition(name)
		s.Partitions[partition] = append(s.Partitions[partition], name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Gres)) {
		s.Gres = append(s.Gres, api.Gres{Name: name, Count: p.Gres[name], InUse: snapshot.Cluster.GresInUse(name)})
	}
	return s
}

// Gaps is the room that a job could have at once.
func Gaps(v *state.View, c access.Caller, q *api.GapQuery, now time.Time) (api.Gaps, error) {
	p := v.LastPass.Policy
	j := &job.Job{Owner: cmp.Or(q.User, c.Name), Options: job.Options{Group: q.Group, Account: q.Account, Queue: q.Queue, Resources: q.Resources}}
	if j.Owner == c.Name {
		j.Group = cmp.Or(j.Group, cmp.Or(c.GroupNames()...))
	}
	if _, exists := p.Queues[q.Queue]; q.Queue != "" && !exists {
		return api.Gaps{}, refusal.Errorf(refusal.UnknownQueue, "there is no queue %.80s", q.Queue)
	}
	if err := q.Resources.Check(); err != nil {
		return api.Gaps{}, refusal.Errorf(refusal.BadValue, "%v", err)
	}
	j.Resources.QOS = q.QOS
	j.Resources.Walltime = 1
	request := p.Request(j)
	if request.Flaw != nil {
		return api.Gaps{}, refusal.Errorf(refusal.BadValue, "%v", request.Flaw)
	}
	gaps := api.Gaps{Now: now.In(p.Zone), JobCredentials: credentialsOf(request.Credentials), Gaps: []api.Gap{}}
	for _, gap := range sched.Forecast(sched.At(now), v.LastPass.Snapshot(), p).Gaps(request, q.Anyone) {
		g := api.Gap{Length: resource.Duration(gap.Length % sched.Unknown), Nodes: allotments(gap.Shares)}
		for _, share := range gap.Shares {
			g.Procs += share.Procs
		}
		gaps.Gaps = append(gaps.Gaps, g)
	}
	return gaps, nil
}
