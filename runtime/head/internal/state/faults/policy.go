package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// What each node has, and how many jobs of the QOS "low" may run.
const (
	nodeGiB  = 4
	nodeGPUs = 2
	lowJobs  = 3
)

// maxLosses is how many nodes a job may take down before it is held.
const maxLosses = 3

func gibibytes(n int) resource.Size {
	size, err := resource.ParseSize(fmt.Sprintf("%dgb", n))
	if err != nil {
		panic(err)
	}
	return size
}

// cluster is the model cluster with memory, GPUs and QOS.
func (w *world) cluster(nodes string) *spec.Spec {
	config := modelCluster(nodes)
	config.Nodes[nodes] = spec.Node{NP: 2, Mem: gibibytes(nodeGiB), GPUs: nodeGPUs}
	config.QOS = map[string]spec.QOS{
		"high": {Priority: 1000, Preemptor: true},
		"low":  {Preemptee: true, Terms: spec.Terms{Limits: spec.Limits{Jobs: lowJobs}}},
	}
	config.Users = map[string]spec.Party{spec.Each: {Grants: spec.Grants{AllowQOS: []string{"high", "low"}}}}
	config.Scheduler.Preemption = w.preemption
	return config
}

func (w *world) someResources() (r resource.List) {
	r.QOS = []string{"", "high", "low", "low"}[w.IntN(4)]
	if w.IntN(3) == 0 {
		r.Mem = gibibytes(1 + w.IntN(nodeGiB))
	}
	if w.IntN(4) == 0 {
		r.GPUs = 1 + w.IntN(nodeGPUs)
	}
	if w.IntN(4) > 0 {
		r.Walltime = resource.Duration(10 + w.IntN(100))
	}
	return r
}

// reserve sets a node aside for bob, or releases a reservation.
func (w *world) reserve() {
	admin := user("admin", access.Manager)
	if len(w.reservations) > 0 && w.IntN(3) == 0 {
		_ = w.server.Unreserve(admin, w.reservations[0].ID)
		w.reservations = w.reservations[1:]
		return
	}
	ask := &api.NewReservation{Start: w.now.Truncate(time.Second).Add(time.Duration(w.IntN(40)) * time.Second)}
	ask.End = ask.Start.Add(time.Duration(5+w.IntN(60)) * time.Second)
	ask.Hosts, ask.Users = []string{w.moms[w.IntN(len(w.moms))].name}, []string{"bob"}
	made, err := w.server.Reserve(admin, ask)
	if err == nil {
		r := api.Reservation{ID: made.Reservation.Name, Start: ask.Start, End: ask.End, Nodes: []api.Allotment{{Node: ask.Hosts[0]}}}
		w.replies = append(w.replies, func() { w.reservations = append(w.reservations, r) })
	}
}

// checkPolicy holds of each commit, against the view before it.
func (w *world) checkPolicy(before, v *state.View) {
	w.reservations = slices.DeleteFunc(w.reservations, func(r api.Reservation) bool { return !r.End.After(w.latest) })
	shares, low, lowStarted := map[string][]job.Share{}, 0, false
	for j := range v.ScanJobs() {
		if j.Phase != job.Active || !j.Attempt.Alive() {
			continue
		}
		a, old := j.Attempt, before.Job(j.ID)
		started := (old == nil || old.Attempt == nil || old.Attempt.Number < a.Number) && a.Started.Equal(w.now)
		if started {
			w.checkStart(j)
		}
		w.checkPreemption(j)
		for _, p := range a.Parts {
			shares[p.Node] = append(shares[p.Node], p.Share)
		}
		if j.QOS == "low" && a.Suspended.IsZero() {
			low++
			lowStarted = lowStarted || started
		}
	}
	if lowStarted && low > lowJobs {
		w.fail("%d jobs of QOS low run", low)
	}
	for _, m := range w.moms {
		w.checkShares(m.name, shares[m.name])
	}
}

func (w *world) checkStart(j *job.Job) {
	a := j.Attempt
	if j.Losses >= maxLosses {
		w.fail("%s started after %d losses", j.ID, j.Losses)
	}
	var mem int64
	for _, p := range a.Parts {
		mem += p.Mem
		if p.GPUs.Len() != j.Resources.GPUs {
			w.fail("%s asked for %d GPUs, and has %s on %s", j.ID, j.Resources.GPUs, p.GPUs, p.Node)
		}
		w.checkReservations(j, p.Node)
	}
	if mem < j.Resources.Mem.Bytes() {
		w.fail("%s asked for %s, and has %d bytes", j.ID, j.Resources.Mem, mem)
	}
}

func (w *world) checkReservations(j *job.Job, node string) {
	walltime := j.Resources.Walltime.Std()
	for _, r := range w.reservations {
		endsBefore := walltime > 0 && !w.now.Truncate(time.Second).Add(walltime).After(r.Start)
		switch {
		case r.Nodes[0].Node != node || endsBefore:
		case j.Owner == "bob":
			w.seen["a start in a reservation"] = true
		default:
			w.fail("%s of %s started on %s, and runs into reservation %s", j.ID, j.Owner, node, r.ID)
		}
	}
}

func (w *world) checkPreemption(j *job.Job) {
	a := j.Attempt
	suspended := !a.Suspended.IsZero() && a.Suspended.Equal(j.Preempted)
	requeued := a.Stop != nil && a.Stop.Requeue && !w.rerun[j.ID]
	cancelled := a.Stop != nil && !a.Stop.Requeue && a.Stop.Why.Kind == job.EventPreempted
	if cancelled && (j.QOS != "low" || w.preemption != spec.PreemptByRequeue || j.Rerunnable()) {
		w.fail("%s of QOS %q was wrongly cancelled: %v", j.ID, j.QOS, j.Events)
	}
	if !suspended && !requeued {
		return
	}
	w.seen["preemption by "+w.preemption] = true
	if j.QOS != "low" || requeued && !j.Rerunnable() || suspended != (w.preemption == spec.PreemptBySuspend) {
		w.fail("%s of QOS %q was wrongly preempted: %v", j.ID, j.QOS, j.Events)
	}
}

// checkShares holds of a node's jobs, suspended ones included: they keep their memory and GPUs.
func (w *world) checkShares(node string, shares []job.Share) {
	if w.restored { // a job of a backup and its successor overlap until the nodes have said that it is over
		return
	}
	var mem int64
	var gpus idset.Set
	for _, share := range shares {
		if !share.GPUs.Minus(idset.Range(0, nodeGPUs-1).Minus(gpus)).IsZero() {
			w.fail("GPUs %s of %s are given out, though %s are taken", share.GPUs, node, gpus)
		}
		mem += share.Mem
		gpus = gpus.Union(share.GPUs)
	}
	if mem > nodeGiB<<30 {
		w.fail("%d bytes of %s are given out", mem, node)
	}
}
