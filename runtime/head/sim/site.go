package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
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
	if !slices.ContainsFunc(w.Jobs, func(j Job) bool { return j.asked != nil && j.asked.SubmitHost != "" }) {
		s.Queues = withoutHostLists(s.Queues)
	}
	if s.Server.DefaultQueue == "" && len(s.Queues) == 1 {
		s.Server.DefaultQueue = slices.Collect(maps.Keys(s.Queues))[0]
	}
	if s.Server.DefaultQueue == "" && len(w.Jobs) > 0 && w.Jobs[0].asked == nil {
		return nil, errors.New("the jobs of this log go to the default queue: set server.defaultQueue")
	}
	return &s, nil
}

// withoutHostLists is for a log that does not say where jobs were submitted.
func withoutHostLists(queues map[string]spec.Queue) map[string]spec.Queue {
	open := map[string]spec.Queue{}
	for name, q := range queues {
		q.ACL.IgnoreHosts = true
		q.ACL.Users = slices.Clone(q.ACL.Users)
		for _, entry := range q.ACL.Users {
			// It may be user@host or name@domain, and such a log has either spelling.
			if name, _, qualified := spec.CutHost(entry); qualified {
				q.ACL.Users = append(q.ACL.Users, name)
			}
		}
		open[name] = q
	}
	return open
}

// bringUp returns the number of processors. A node with np "auto" has as many as the records show in use.
func (r *replay) bringUp() (procs int, err error) {
	for _, n := range r.policy.ExpandNodes() {
		np := cmp.Or(int(n.NP), r.workload.slots[n.Name])
		if n.Timeshared || n.Away != "" {
			continue
		} else if np == 0 {
			return 0, fmt.Errorf(`node %s has np "auto", and the log does not show its size: write the number`, n.Name)
		}
		size := sched.Node{Procs: np, Mem: n.Mem.Bytes(), Up: true}
		r.Cluster.SetNode(n.Name, size)
		r.sleep.add(n.Name, size)
		procs += np
	}
	return procs, nil
}
