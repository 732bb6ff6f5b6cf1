package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// site is a configuration with what a replay needs filled in: one pool if it has no nodes, and a queue.
func site(config *spec.Spec, w *Workload) (*spec.Spec, error) {
	s := *config
	if len(s.Nodes) == 0 {
		if w.Procs == 0 {
			return nil, errors.New(`the size of the machine is not known: add a line "; MaxProcs: N" to the log, or give a configuration with nodes`)
		}
		s.Nodes = map[string]spec.Node{"pool": {NP: spec.Slots(w.Procs)}}
	}
	for _, pattern := range slices.Sorted(maps.Keys(s.Nodes)) {
		if n := s.Nodes[pattern]; n.NP == spec.Auto && !n.Timeshared {
			return nil, fmt.Errorf(`nodes %s have np "auto", and a replay cannot ask them: write the number`, pattern)
		}
	}
	if len(s.Queues) == 0 {
		s.Queues = map[string]spec.Queue{"batch": {Enabled: true, Started: true}}
	}
	if s.Server.DefaultQueue == "" && len(s.Queues) > 1 {
		return nil, errors.New("the jobs of a log go to the default queue: set server.defaultQueue")
	}
	s.Server.DefaultQueue = cmp.Or(s.Server.DefaultQueue, slices.Collect(maps.Keys(s.Queues))[0])
	return &s, nil
}

// submit is what the server would make of a job, or why it would refuse it.
func (r *replay) submit(j *Job, queue string, via []string) (*sched.Request, error) {
	p, q := r.policy, r.policy.Queues[queue]
	asked := resource.List{Procs: j.Procs, Walltime: resource.Duration(j.Walltime)}
	switch {
	case !q.Enabled || !q.Started || slices.Contains(via, queue):
		return nil, fmt.Errorf("queue %s is closed", queue)
	case !q.ACL.AdmitsUser(j.User, "") || !q.ACL.AdmitsGroup(j.Group):
		return nil, fmt.Errorf("queue %s does not admit user %s", queue, j.User)
	case outside(asked, q.Min.Over(p.Server.Min), q.Max.Over(p.Server.Max)):
		return nil, fmt.Errorf("it is outside the bounds of queue %s", queue)
	}
	if q.Routes() {
		for _, destination := range q.Route {
			if request, err := r.submit(j, destination, append(slices.Clip(via), queue)); err == nil {
				return request, nil
			}
		}
		return nil, fmt.Errorf("no destination of queue %s takes it", queue)
	}
	request := p.Request(&job.Job{Owner: j.User, Options: job.Options{
		Queue: queue, Group: j.Group, Account: p.DefaultAccount(j.User, j.Group), Resources: asked.Over(q.Default).Over(p.Server.Default),
	}})
	return request, r.Impossible(r.now, request)
}

func outside(asked, minima, maxima resource.List) bool {
	return minima != resource.List{} && asked.Below(minima) != nil || maxima != resource.List{} && asked.Above(maxima) != nil
}
