package admit

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// fitResources works out j.Resources in j.Queue from j.Asked and what rules have set, and checks that the job can ever run there.
func (s Site) fitResources(j *job.Job) error {
	q := s.Config.Queues[j.Queue]
	server := &s.Config.Server
	maxima := bounds(q.Max, server.Max)
	asked := rules.Asked(j)
	if q.Routes() {
		asked = asked.WithDefaults(q.Default)
		j.Asked = asked // a routing queue's defaults go with the job
		j.Resources = asked
	} else {
		j.Resources = capped(asked.WithDefaults(q.Default).WithDefaults(server.Default), maxima)
		j.Resources = rules.WithFeatures(j.Resources, j.Ruling)
	}
	shape, err := j.Resources.Shape()
	if err != nil {
		return refuse(refusal.BadValue, err.Error(), "%v", err)
	}
	hasDefaultMem := !q.Default.Mem.IsZero() || !server.Default.Mem.IsZero()
	shape = settleMemory(&j.Resources, shape, &asked, maxima, hasDefaultMem)
	if err := checkBounds(j, shape, bounds(q.Min, server.Min), maxima); err != nil {
		return err
	}
	if q.Routes() {
		return s.checkNamedAccount(j)
	}
	if err := s.CheckPolicy(j); err != nil {
		return err
	}
	return s.capMemory(j, shape, maxima)
}

// bounds is a queue's, with the server's for each resource that the queue leaves open.
func bounds(queue, server resource.List) resource.List {
	if server == (resource.List{}) {
		return queue
	}
	for name, text := range queue.All() {
		_ = server.Set(name, text) // both come from a checked configuration
	}
	return server
}

// capped gives a job the maximum of each limit that it does not name, so that
// asking for nothing is no way round it. Memory is left to capMemory.
func capped(l, maxima resource.List) resource.List {
	return l.Over(resource.List{
		Walltime: maxima.Walltime, CPUTime: maxima.CPUTime, PCPUTime: maxima.PCPUTime,
		VMem: maxima.VMem, PVMem: maxima.PVMem, File: maxima.File,
	})
}

func checkBounds(j *job.Job, shape resource.Shape, minima, maxima resource.List) error {
	if above := j.Resources.Above(maxima); above != nil {
		return refuseBreach(j, aboveMaximum, above[0])
	}
	// Neither mem nor a chunk's own is a way round the maximum for each processor.
	if each := shape.MostMemPerProc(); !maxima.PMem.IsZero() && each > maxima.PMem.Bytes() {
		return refuseBreach(j, aboveMaximum, resource.Breach{
			Resource: "pmem", Asked: resource.Bytes(each).String() + " for each processor", Bound: maxima.PMem.String(),
		})
	}
	if below := j.Resources.Below(minima); below != nil {
		return refuseBreach(j, belowMinimum, below[0])
	}
	return nil
}
