// Package topology reads how a host's CPUs form cores and NUMA nodes, and chooses CPUs for a job.
// A CPU is what the kernel calls one: a hardware thread.
package topology

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// Topology is the layout of the CPUs that jobs may use. It never changes.
type Topology struct {
	cpus idset.Set
	// cores has the fastest first.
	cores []core
	// distances is the kernel's cost of reaching one NUMA node from another.
	distances map[[2]int]int
}

type core struct {
	cpus  []int
	numa  int
	speed int
}

// The kernel's values: cpu_capacity of the fastest CPU, and the distances where the firmware gives none.
const (
	fullSpeed      = 1024
	localDistance  = 10
	remoteDistance = 20
)

// Read describes the given CPUs from sysfs. Where that is silent, each is a core of its own on NUMA node 0.
func Read(sys fs.FS, cpus idset.Set) *Topology {
	t := &Topology{cpus: cpus}
	numaOf := t.readNUMA(sys)
	efficient := readList(sys, "devices/cpu_atom/cpus") // of Intel's hybrid processors
	placed := map[int]bool{}
	for cpu := range cpus.All() {
		if placed[cpu] {
			continue
		}
		dir := fmt.Sprintf("devices/system/cpu/cpu%d/", cpu)
		siblings := readList(sys, dir+"topology/core_cpus_list")
		if siblings.IsZero() { // older kernels have only this name
			siblings = readList(sys, dir+"topology/thread_siblings_list")
		}
		capacity, _ := strconv.Atoi(readText(sys, dir+"cpu_capacity")) // absent where all are alike
		c := core{numa: numaOf[cpu], speed: cmp.Or(capacity, fullSpeed)}
		if efficient.Has(cpu) {
			c.speed /= 2
		}
		for thread := range siblings.Union(idset.Of(cpu)).Intersect(cpus).All() {
			if !placed[thread] {
				placed[thread] = true
				c.cpus = append(c.cpus, thread)
			}
		}
		t.cores = append(t.cores, c)
	}
	slices.SortStableFunc(t.cores, func(a, b core) int { return cmp.Compare(b.speed, a.speed) })
	return t
}

// readNUMA fills in the distances, and returns each CPU's NUMA node.
func (t *Topology) readNUMA(sys fs.FS) map[int]int {
	t.distances = map[[2]int]int{}
	numaOf := map[int]int{}
	online := slices.Collect(readList(sys, "devices/system/node/online").All())
	for _, node := range online {
		dir := fmt.Sprintf("devices/system/node/node%d/", node)
		for cpu := range readList(sys, dir+"cpulist").Intersect(t.cpus).All() {
			numaOf[cpu] = node
		}
		// There is a number for each online node, whose own numbers may have gaps.
		for i, word := range strings.Fields(readText(sys, dir+"distance")) {
			distance, err := strconv.Atoi(word)
			if err == nil && i < len(online) {
				t.distances[[2]int{node, online[i]}] = distance
			}
		}
	}
	return numaOf
}

func readText(sys fs.FS, path string) string {
	text, _ := fs.ReadFile(sys, path) // each caller has a default
	return strings.TrimSpace(string(text))
}

func readList(sys fs.FS, path string) idset.Set {
	set, _ := idset.Parse(readText(sys, path))
	return set
}

// CPUs is those that the topology was read for.
func (t *Topology) CPUs() idset.Set { return t.cpus }

// NUMANodes lists those of the given CPUs.
func (t *Topology) NUMANodes(cpus idset.Set) []int {
	var nodes []int
	for _, c := range t.cores {
		if slices.ContainsFunc(c.cpus, cpus.Has) && !slices.Contains(nodes, c.numa) {
			nodes = append(nodes, c.numa)
		}
	}
	return nodes
}

func (t *Topology) distance(from, to int) int {
	if from == to {
		return localDistance
	}
	return cmp.Or(t.distances[[2]int{from, to}], remoteDistance)
}
