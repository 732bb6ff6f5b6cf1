package admit

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// leastCap is the smallest limit that is worth giving to a job that asked for none.
const leastCap = 1 << 20

// settleMemory makes the job's mem the total that is scheduled and enforced, and returns
// its shape after that. A job has a mem if it asked for one or its queue has a default.
func settleMemory(l *resource.List, shape resource.Shape, asked *resource.List, maxima resource.List, hasDefault bool) resource.Shape {
	total := shape.Mem()
	if most := maxima.PMem.Bytes(); most > 0 && !asked.AsksMemory() && shape.MostMemPerProc() > most {
		// A default for the whole job must not shut narrow jobs out of the queue.
		total = min(total, most*int64(shape.Procs()))
	}
	// Sharing mem out loses less than a byte for each processor.
	lost := l.Mem.Bytes() - total
	agrees := lost >= 0 && lost < int64(shape.Procs())
	if agrees || l.Mem.IsZero() && (!hasDefault || slices.ContainsFunc(shape, hasNoMem)) {
		return shape
	}
	l.Mem = resource.Bytes(total)
	shape, _ = l.Shape() // it had one, and asks for no more
	return shape
}

func hasNoMem(c resource.Chunk) bool { return c.Mem == 0 }

// capMemory gives the queue's maximum to a job that is otherwise admitted and has a piece without
// a limit. It is left so only if its nodes could not give it more than the maximum anyway.
func (s Site) capMemory(j *job.Job, shape resource.Shape, maxima resource.List) error {
	spare, bounded := spareMemory(shape, maxima)
	if !bounded {
		return nil
	}
	if spare <= 0 {
		return refuseBreach(j, aboveMaximum, resource.Breach{
			Resource: "mem", Asked: resource.Bytes(shape.Mem()).String() + " and chunks without mem", Bound: maxima.Mem.String(),
		})
	}
	take := func(amount int64) bool {
		limited := *j
		limited.Resources.Mem = resource.Bytes(shape.Mem() + amount)
		if limited.Resources.Mem.Bytes() == maxima.Mem.Bytes() {
			limited.Resources.Mem = maxima.Mem // in the administrator's unit
		}
		if s.CheckPolicy(&limited) != nil {
			return false
		}
		*j = limited
		return true
	}
	if take(spare) || s.nodesHaveLess(*j, shape, shape.Mem()+spare) {
		return nil
	}
	// Its owner's limits or its smallest node stand in the way of the whole maximum.
	for amount := spare / 2; amount >= leastCap; amount /= 2 {
		if take(amount) {
			break
		}
	}
	return nil
}

// spareMemory is what the maxima leave for the pieces that have no limit, if there are such pieces and maxima.
func spareMemory(shape resource.Shape, maxima resource.List) (spare int64, bounded bool) {
	procs := 0
	for _, c := range shape {
		if hasNoMem(c) {
			procs += c.Count * c.Procs
		}
	}
	if procs == 0 || maxima.Mem.IsZero() && maxima.PMem.IsZero() {
		return 0, false
	}
	spare = resource.MaxBytes - shape.Mem()
	if !maxima.Mem.IsZero() {
		spare = maxima.Mem.Bytes() - shape.Mem()
	}
	if each := maxima.PMem.Bytes(); each > 0 && each <= spare/int64(procs) {
		spare = each * int64(procs)
	}
	return spare, true
}

// nodesHaveLess reports whether the job's nodes have less memory than total, wherever it is placed.
func (s Site) nodesHaveLess(probe job.Job, shape resource.Shape, total int64) bool {
	pieces := 0
	for _, c := range shape {
		pieces += c.Count
	}
	l := &probe.Resources
	l.Mem = resource.Bytes(total)
	if pieces > 1 && (len(shape) > 1 || !shape[0].Packed) {
		// Pieces and nodes may be unequal, so ask whether any one node has an even share.
		*l = resource.List{
			Mem: resource.Bytes(total / int64(pieces)), Walltime: l.Walltime,
			Feature: l.Feature, QOS: l.QOS, Partition: l.Partition, Reservation: l.Reservation,
		}
	}
	return s.Snapshot.TooLarge(s.Policy.Request(&probe))
}
