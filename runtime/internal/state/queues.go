package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// enqueue admits an edited job to j.Queue, or to wherever that routes it. via is
// the routing queues that it has come through. On error j is unchanged.
func (s *State) enqueue(j *job.Job, groups, via []string) error {
	q, ok := s.Settings.Spec.Queues[j.Queue]
	if !ok {
		return api.Errorf(api.UnknownQueue, "requested queue not found: unknown queue %s; %s", j.Queue, s.queueNames())
	}
	if err := checkAccess(j, q, groups, via); err != nil {
		return err
	}
	entered := *j
	if err := s.fit(&entered, q); err != nil {
		return err
	}
	// What may pass comes last, so that a routing queue waits only for a queue that would take the job.
	if err := s.checkRoom(j, q); err != nil {
		return err
	}
	if q.Routes() {
		if err := s.route(&entered, groups, via); err != nil {
			return err
		}
	}
	*j = entered
	return nil
}

func (s *State) queueNames() string {
	names := slices.Sorted(maps.Keys(s.Settings.Spec.Queues))
	if len(names) == 0 {
		return "there are no queues"
	}
	return fmt.Sprintf("the queues are %.400s", strings.Join(names, ", "))
}

func refuseEntry(code api.Code, cause string, j *job.Job) error {
	return api.Errorf(code, "%s: user %s@%s, queue %s", cause, j.Owner, j.SubmitHost, j.Queue)
}

func checkAccess(j *job.Job, q spec.Queue, groups, via []string) error {
	switch {
	case q.FromRouteOnly && via == nil:
		return refuseEntry(api.QueueDenied, "queue accepts only routed jobs, no direct submission", j)
	case !q.ACL.AdmitsUser(j.Owner, j.SubmitHost):
		return refuseEntry(api.Unauthorized, "user ACL rejected the submitting user", j)
	case !q.ACL.AdmitsGroup(groups...):
		return refuseEntry(api.Unauthorized, "group ACL is not satisfied", j)
	case !q.ACL.AdmitsHost(j.SubmitHost):
		return refuseEntry(api.Unauthorized, "host ACL rejected the submitting host", j)
	}
	return nil
}

func (s *State) checkRoom(j *job.Job, q spec.Queue) error {
	switch {
	case !q.Enabled:
		return refuseEntry(api.QueueDisabled, "queue is disabled", j)
	case q.MaxQueuable > 0 && s.loads[load{j.Queue, ""}]+size(j) > q.MaxQueuable:
		return refuseEntry(api.QueueFull, "total number of jobs in queue exceeds the queue limit", j)
	case q.MaxUserQueuable > 0 && s.loads[load{j.Queue, j.Owner}]+size(j) > q.MaxUserQueuable:
		return refuseEntry(api.UserQueueFull, "total number of current user's jobs exceeds the queue limit", j)
	}
	return nil
}

// fit works out an edited job's resources in a queue from what it asked, and checks that it can ever run there.
func (s *State) fit(j *job.Job, q spec.Queue) error {
	server := s.Settings.Spec.Server
	maxima := bounds(q.Max, server.Max)
	if j.Resources = j.Asked.Over(q.Default); q.Routes() {
		j.Asked = j.Resources // a routing queue's defaults go with the job
	} else {
		j.Resources = capped(j.Resources.Over(server.Default), maxima)
	}
	shape, err := j.Resources.Shape()
	if err != nil {
		return api.Errorf(api.BadValue, "%v", err)
	}
	if above := j.Resources.Above(maxima); above != nil {
		return breach("cannot satisfy queue max", above[0], j)
	}
	if below := j.Resources.Below(bounds(q.Min, server.Min)); below != nil {
		return breach("Cannot satisfy queue min", below[0], j)
	}
	if q.Routes() {
		return nil
	}
	// Memory is capped like the rest, unless the maximum is more than the job's nodes could give it anyway.
	if withMem := *j; shape.Mem() == 0 && !maxima.Mem.IsZero() {
		if withMem.Resources.Mem = maxima.Mem; s.admitByPolicy(&withMem) == nil {
			*j = withMem
			return nil
		}
	}
	return s.admitByPolicy(j)
}

// bounds is a queue's, with the server's for each resource that the queue leaves open.
func bounds(queue, server resource.List) resource.List {
	for name, text := range queue.All() {
		_ = server.Set(name, text) // both come from a checked configuration
	}
	return server
}

// capped gives a job the maximum of each limit that it does not name, so that asking for nothing is no way round it.
func capped(l, maxima resource.List) resource.List {
	return l.Over(resource.List{
		Walltime: maxima.Walltime, CPUTime: maxima.CPUTime, PCPUTime: maxima.PCPUTime,
		VMem: maxima.VMem, PVMem: maxima.PVMem, File: maxima.File,
	})
}

func breach(words string, b resource.Breach, j *job.Job) error {
	return api.Errorf(api.ExceedsLimits, "%s %s requirement: the job asks for %s, and the bound in queue %s is %s",
		words, b.Resource, b.Asked, j.Queue, b.Bound)
}

// route moves an edited job from a routing queue to the first destination that takes
// it. It stays if the queue is stopped, or a destination is only full or disabled.
func (s *State) route(j *job.Job, groups, via []string) error {
	q := s.Settings.Spec.Queues[j.Queue]
	if j.Groups = groups; !q.Started {
		return nil
	}
	via = append(slices.Clip(via), j.Queue)
	var causes []string
	mayPass := false
	for _, destination := range q.Route {
		if slices.Contains(via, destination) {
			continue
		}
		moved := *j
		moved.Queue, moved.Groups = destination, nil
		var refusal *api.Error
		if !errors.As(s.enqueue(&moved, groups, via), &refusal) {
			*j = moved
			return nil
		}
		mayPass = mayPass || slices.Contains([]api.Code{api.QueueDisabled, api.QueueFull, api.UserQueueFull}, refusal.Code)
		causes = append(causes, destination+": "+refusal.Cause)
	}
	if mayPass {
		return nil
	}
	return api.Errorf(api.NoRoute, "%s", strings.Join(causes, "; "))
}

func (s *State) indexRouting(j *job.Job) {
	if j.Phase == job.Waiting && j.Groups != nil {
		s.unrouted[j.ID] = true
	} else {
		delete(s.unrouted, j.ID)
	}
}

func (s *State) routeWaitingJobs() {
	if !s.reroute {
		return
	}
	s.reroute = false
	for _, id := range slices.SortedFunc(maps.Keys(s.unrouted), job.ID.Compare) {
		old := s.record(id)
		j, q := edit(old), s.Settings.Spec.Queues[old.Queue]
		var err error
		if q.Routes() {
			err = s.route(j, j.Groups, nil)
		} else { // an edit has made it an execution queue
			j.Groups, err = nil, s.fit(j, q)
		}
		// A job that no destination takes any more stays: it was acknowledged, and the next edit may mend that.
		if err == nil && (j.Queue != old.Queue || j.Groups == nil) {
			s.note(j, "routed to queue %s", j.Queue)
			s.save(j, s.account(s.book().Queued(j)))
		}
	}
}
