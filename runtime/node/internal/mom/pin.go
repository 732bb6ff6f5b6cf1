package mom

import (
	"os"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/devices"
	"github.com/torsion-hpc/torsion/runtime/node/internal/topology"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// pinning is the CPUs of a run. The server counts slots, and the mom chooses which CPUs those are.
//
// A supervisor pins slot i to table[i]. So the table is arranged to give a job its CPUs at the start,
// and an amendment moves the job by naming other places in that table as its slots.
type pinning struct {
	table []int
	cpus  idset.Set
	// released says that others may have the CPUs, since the job is suspended.
	released bool
}

// pin chooses the CPUs of a run whose order lists in Cores those that jobs may use, and arranges that list.
// near is the NUMA nodes of its GPUs.
func (m *mom) pin(r *run, node *spec.Node, near []int) {
	o := r.order
	slots := o.Share().Slots
	_, last := slots.Bounds()
	m.mu.Lock()
	defer m.mu.Unlock()
	r.pinning = nil
	if node == nil || last >= len(o.Cores) {
		o.Cores = nil
		return
	}
	allowed := idset.Of(o.Cores...)
	cpus := m.chooseCPUs(allowed, topology.Request{Count: slots.Len(), Busy: m.busyCPUs(), Near: near}, node)
	own, others := slices.Collect(cpus.All()), slices.Collect(allowed.Minus(cpus).All())
	for slot := range o.Cores {
		from := &others
		if slots.Has(slot) {
			from = &own
		}
		o.Cores[slot] = (*from)[0]
		*from = (*from)[1:]
	}
	r.pinning = &pinning{table: o.Cores, cpus: cpus}
}

// repin takes note of a suspension, finds CPUs for a job that resumes, and gives the slots
// to name to the supervisor. With none the job stays where it is. It needs the mom's lock.
func (m *mom) repin(r *run, a link.Amend) idset.Set {
	p := r.pinning
	if p == nil || a.Stop != nil || r.forgotten {
		return idset.Set{}
	}
	if a.Suspended {
		p.released = true
		return idset.Set{}
	}
	if p.released {
		m.reclaim(r)
	}
	var places []int
	for place, cpu := range p.table {
		if p.cpus.Has(cpu) {
			places = append(places, place)
		}
	}
	return idset.Of(places...)
}

// reclaim gives a job that resumes its old CPUs if they are free, and else others near its memory.
func (m *mom) reclaim(r *run) {
	p, busy := r.pinning, m.busyCPUs()
	usable := idset.Of(p.table...)
	// Some may have gone offline since the job started.
	online := usable.Intersect(idset.Of(m.host.tree.CPUs()...))
	if online.Len() >= p.cpus.Len() {
		usable = online
	}
	if !p.cpus.Minus(usable.Minus(busy)).IsZero() {
		request := topology.Request{Count: p.cpus.Len(), Busy: busy, Near: m.topologyOf(usable).NUMANodes(p.cpus)}
		p.cpus = m.chooseCPUs(usable, request, m.config.Node)
	}
	p.released = false
}

// chooseCPUs gives as many as are asked for, which allowed must have.
func (m *mom) chooseCPUs(allowed idset.Set, request topology.Request, node *spec.Node) idset.Set {
	request.Slots = allowed.Len()
	if node != nil && node.NP != spec.Auto {
		request.Slots = int(node.NP)
	}
	cpus := m.topologyOf(allowed).Choose(request)
	if lacking := request.Count - cpus.Len(); lacking > 0 {
		m.Log.Warn().Int("lacking", lacking).Msg("the node has fewer CPUs than its jobs have slots, so some are shared")
		cpus = cpus.Union(allowed.Minus(cpus).Lowest(lacking))
	}
	return cpus
}

// topologyOf reads sysfs only if the CPUs are not those of the last time.
func (m *mom) topologyOf(allowed idset.Set) *topology.Topology {
	if m.topology == nil || m.topology.CPUs().String() != allowed.String() {
		m.topology = topology.Read(os.DirFS("/sys"), allowed)
	}
	return m.topology
}

func (m *mom) busyCPUs() idset.Set {
	var busy []int
	for _, r := range m.runs {
		if r.holdsCPUs() {
			busy = slices.AppendSeq(busy, r.pinning.cpus.All())
		}
	}
	return idset.Of(busy...)
}

func (r *run) holdsCPUs() bool {
	return r.pinning != nil && !r.pinning.released && !r.forgotten && r.progress.Stage < job.Exited
}

// recoverPinning asks the run's cgroup, because a job that has resumed may no longer be where its order says.
func (r *run) recoverPinning() {
	o := r.order
	if o == nil || o.Cores == nil {
		return
	}
	group := o.Cgroups.Group(r.folder.Name())
	cpus := group.Pinned()
	if cpus.IsZero() { // the supervisor is yet to make the cgroup
		for slot := range o.Share().Slots.All() {
			if slot >= len(o.Cores) {
				return
			}
			cpus = cpus.Union(idset.Of(o.Cores[slot]))
		}
	}
	r.pinning = &pinning{table: o.Cores, cpus: cpus, released: group.Frozen()}
}

// usableCPUs is how many of the mom's CPUs jobs may use, which is what np: "auto" stands for. It needs the mom's lock.
func (m *mom) usableCPUs(own int) int {
	allowed := len(m.host.tree.CPUs())
	if !m.host.tree.Cpuset || m.ShareCores || allowed == 0 {
		return own
	}
	return min(own, allowed)
}

// numaNodesOf lists those of the GPUs with these indices, as far as they are known. The inventory may be nil.
func numaNodesOf(gpus *devices.Inventory, indices idset.Set) []int {
	if gpus == nil {
		return nil
	}
	var nodes []int
	for _, gpu := range gpus.Select(indices) {
		if gpu.NUMANode >= 0 {
			nodes = append(nodes, gpu.NUMANode)
		}
	}
	return nodes
}
