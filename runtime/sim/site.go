package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// site is a configuration with the nodes and queues of the workload filled in, if it has none of its own.
func site(config *spec.Spec, w *Workload) (*spec.Spec, error) {
	s := *config
	if len(s.Nodes) == 0 {
		s.Nodes = map[string]spec.Node{}
		for name, slots := range w.slots {
			s.Nodes[name] = spec.Node{NP: spec.Slots(slots)}
		}
		if w.Procs > 0 {
			s.Nodes["pool"] = spec.Node{NP: spec.Slots(w.Procs)}
		}
	}
	if len(s.Nodes) == 0 {
		return nil, errors.New(`the size of the machine is not known: add a line "; MaxProcs: N" to the log, or give a configuration with nodes`)
	}
	if len(s.Queues) == 0 {
		s.Queues = map[string]spec.Queue{}
		for i := range w.Jobs {
			s.Queues[cmp.Or(w.Jobs[i].options().Queue, "batch")] = spec.Queue{Enabled: true, Started: true}
		}
	}
	if s.Server.DefaultQueue == "" && len(s.Queues) == 1 {
		s.Server.DefaultQueue = slices.Collect(maps.Keys(s.Queues))[0]
	}
	if s.Server.DefaultQueue == "" && len(w.Jobs) > 0 && w.Jobs[0].asked == nil {
		return nil, errors.New("the jobs of this log go to the default queue: set server.defaultQueue")
	}
	return &s, nil
}

// bringUp returns the number of processors. A node with np "auto" has as many as the records show in use.
func (r *replay) bringUp() (procs int, err error) {
	for _, n := range r.policy.ExpandNodes() {
		np := cmp.Or(int(n.NP), r.workload.slots[n.Name])
		if n.Timeshared {
			continue
		} else if np == 0 {
			return 0, fmt.Errorf(`node %s has np "auto", and the log does not show its size: write the number`, n.Name)
		}
		r.Cluster.SetNode(n.Name, sched.Node{Procs: np, GPUs: n.GPUs, Mem: n.Mem.Bytes(), Up: true})
		procs += np
	}
	return procs, nil
}

func (j *Job) options() accounting.Request {
	if j.asked != nil {
		return *j.asked
	}
	return accounting.Request{Options: job.Options{Resources: resource.List{Procs: j.Procs, Walltime: resource.Duration(j.Walltime)}}}
}

// submit is what the server would make of a job, or why it would refuse it. A record names the queue
// where the job ended up, so a job that the default queue may have sent there is routed anew if need be.
func (r *replay) submit(j *Job) (*sched.Request, error) {
	p, a := r.policy, j.options()
	entrance := p.Server.DefaultQueue
	if _, standing := p.Reservations[a.Resources.Reservation]; !standing {
		a.Resources.Reservation = ""
	}
	request, err := r.enqueue(j, a, cmp.Or(a.Queue, entrance), nil)
	if _, exists := p.Queues[a.Queue]; err != nil && p.Queues[entrance].Routes() && (!exists || slices.Contains(p.Queues[entrance].Route, a.Queue)) {
		if routed, routeErr := r.enqueue(j, a, entrance, nil); routeErr == nil {
			return routed, nil
		}
	}
	return request, err
}

func (r *replay) enqueue(j *Job, a accounting.Request, queue string, via []string) (*sched.Request, error) {
	p := r.policy
	q, exists := p.Queues[queue]
	switch {
	case !exists:
		return nil, fmt.Errorf("there is no queue %s", queue)
	case !q.Enabled || !q.Started || slices.Contains(via, queue):
		return nil, fmt.Errorf("queue %s is disabled or stopped", queue)
	case !q.ACL.AdmitsUser(j.User, a.SubmitHost):
		return nil, fmt.Errorf("queue %s does not admit user %s", queue, j.User)
	}
	if err := bound(&a, queue, &q, &p.Server); err != nil {
		return nil, err
	}
	if q.Routes() {
		for _, destination := range q.Route {
			if request, err := r.enqueue(j, a, destination, append(slices.Clip(via), queue)); err == nil {
				return request, nil
			}
		}
		return nil, fmt.Errorf("no destination of queue %s takes it", queue)
	}
	a.Queue, a.Group, a.Account = queue, j.Group, cmp.Or(a.Account, p.DefaultAccount(j.User, j.Group))
	request := p.Request(&job.Job{Owner: j.User, Options: a.Options})
	return request, cmp.Or(p.CheckAccount(a.Account, j.User, j.Group), r.Impossible(r.now, request))
}

// bound applies a queue's defaults, and checks its minima and maxima.
func bound(a *accounting.Request, name string, q *spec.Queue, server *spec.Server) error {
	minima, maxima := q.Min.Over(server.Min), q.Max.Over(server.Max)
	if a.Resources = a.Resources.Over(q.Default); !q.Routes() {
		a.Resources = a.Resources.Over(server.Default)
		a.Resources.Walltime = cmp.Or(a.Resources.Walltime, maxima.Walltime)
	}
	if minima == (resource.List{}) && maxima == (resource.List{}) {
		return nil
	}
	for _, b := range slices.Concat(a.Resources.Above(maxima), a.Resources.Below(minima)) {
		return fmt.Errorf("its %s is outside the bound of queue %s, %s", b.Resource, name, b.Bound)
	}
	return nil
}
