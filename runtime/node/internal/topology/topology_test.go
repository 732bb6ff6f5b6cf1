package topology

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// machine is a layout of CPUs, from which a stand-in for sysfs is made.
type machine struct {
	cores     [][]int
	numa      map[int]string // each node's cpulist
	distances map[int]string
	more      map[string]string
	oldKernel bool
}

func set(text string) idset.Set {
	s, _ := idset.Parse(text)
	return s
}

func coresOf(count int, threads func(core int) []int) (cores [][]int) {
	for i := range count {
		cores = append(cores, threads(i))
	}
	return cores
}

var machines = map[string]machine{
	// Two sockets, with all first threads before all second ones.
	"xeon": {
		cores: coresOf(16, func(i int) []int { return []int{i, i + 16} }),
		numa:  map[int]string{0: "0-7,16-23", 1: "8-15,24-31"},
	},
	// The same, where the firmware numbers the sockets in turn.
	"alternating": {
		cores:     coresOf(8, func(i int) []int { return []int{i, i + 8} }),
		numa:      map[int]string{0: "0,2,4,6,8,10,12,14", 1: "1,3,5,7,9,11,13,15"},
		oldKernel: true,
	},
	// Two sockets of two NUMA nodes each.
	"epyc": {
		cores:     coresOf(16, func(i int) []int { return []int{i, i + 16} }),
		numa:      map[int]string{0: "0-3,16-19", 1: "4-7,20-23", 2: "8-11,24-27", 3: "12-15,28-31"},
		distances: map[int]string{0: "10 12 32 32", 1: "12 10 32 32", 2: "32 32 10 12", 3: "32 32 12 10"},
	},
	// A core's threads are neighbours, as on AMD's Opterons and in many virtual machines. The kernel has no NUMA.
	"adjacent": {cores: coresOf(4, func(i int) []int { return []int{2 * i, 2*i + 1} })},
	// Four threads a core, gaps in the nodes' numbers, and a GPU whose node has no CPUs.
	"power": {
		cores:     coresOf(4, func(i int) []int { return []int{4 * i, 4*i + 1, 4*i + 2, 4*i + 3} }),
		numa:      map[int]string{0: "0-7", 8: "8-15", 255: ""},
		distances: map[int]string{0: "10 40 120", 8: "40 10 80", 255: "120 80 10"},
	},
	"hybrid": {
		cores: [][]int{{0, 1}, {2, 3}, {4}, {5}, {6}, {7}},
		numa:  map[int]string{0: "0-7"},
		more:  map[string]string{"devices/cpu_atom/cpus": "4-7"},
	},
	"bigLittle": {
		cores: [][]int{{0}, {1}, {2}, {3}},
		more: map[string]string{
			"devices/system/cpu/cpu0/cpu_capacity": "446", "devices/system/cpu/cpu1/cpu_capacity": "446",
			"devices/system/cpu/cpu2/cpu_capacity": "1024", "devices/system/cpu/cpu3/cpu_capacity": "1024",
		},
	},
}

func (m machine) cpus() idset.Set { return idset.Of(slices.Concat(m.cores...)...) }

func (m machine) sysfs() fstest.MapFS {
	sys := fstest.MapFS{}
	put := func(text, format string, args ...any) {
		sys[fmt.Sprintf(format, args...)] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	for _, threads := range m.cores {
		for _, cpu := range threads {
			put(idset.Of(threads...).String(), "devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu)
			if !m.oldKernel {
				put(idset.Of(threads...).String(), "devices/system/cpu/cpu%d/topology/core_cpus_list", cpu)
			}
		}
	}
	var online idset.Set
	for node, cpus := range m.numa {
		online = online.Union(idset.Of(node))
		put(online.String(), "devices/system/node/online")
		put(cpus, "devices/system/node/node%d/cpulist", node)
		put(m.distances[node], "devices/system/node/node%d/distance", node)
	}
	for path, text := range m.more {
		put(text, "%s", path)
	}
	return sys
}

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		why, machine, withheld, busy string
		slots, count                 int
		near                         []int
		want                         string
	}{
		{why: "whole cores", machine: "xeon", slots: 32, count: 4, want: "0-1,16-17"},
		{why: "whole cores", machine: "adjacent", slots: 8, count: 4, want: "0-3"},
		{why: "a core for each slot", machine: "xeon", slots: 16, count: 4, want: "0-3"},
		{why: "a core for each slot", machine: "adjacent", slots: 4, count: 3, want: "0,2,4"},
		{why: "one socket", machine: "alternating", slots: 16, count: 4, want: "0,2,8,10"},
		{why: "an idle core first", machine: "adjacent", busy: "0", slots: 8, count: 1, want: "2"},
		{why: "shared when it must", machine: "adjacent", busy: "0,2,4", slots: 8, count: 3, want: "1,6-7"},
		{why: "the socket that has room", machine: "xeon", busy: "0-5", slots: 16, count: 4, want: "8-11"},
		{why: "the fuller socket", machine: "xeon", busy: "8-11", slots: 16, count: 4, want: "12-15"},
		{why: "near the GPU", machine: "epyc", slots: 16, count: 2, near: []int{2}, want: "8-9"},
		{why: "the GPU's socket", machine: "epyc", busy: "8-11", slots: 16, count: 2, near: []int{2}, want: "12-13"},
		{why: "two nodes of one socket", machine: "epyc", busy: "0-1,4", slots: 16, count: 6, want: "8-13"},
		{why: "a GPU's node without CPUs", machine: "power", slots: 4, count: 2, near: []int{255}, want: "8,12"},
		{why: "fast cores first", machine: "hybrid", slots: 6, count: 3, want: "0,2,4"},
		{why: "fast cores first", machine: "bigLittle", slots: 4, count: 2, want: "2-3"},
		{why: "a restricted cpuset", machine: "xeon", withheld: "0-1,16-18", slots: 27, count: 3, want: "2-3,19"},
		{why: "second threads offline", machine: "adjacent", withheld: "1,3,5,7", slots: 4, count: 2, want: "0,2"},
		{why: "too few", machine: "adjacent", busy: "0-6", slots: 8, count: 2, want: "7"},
	} {
		m := machines[c.machine]
		got := Read(m.sysfs(), m.cpus().Minus(set(c.withheld))).Choose(Request{c.count, set(c.busy), c.slots, c.near})
		if got.String() != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.why, c.machine, got, c.want)
		}
	}
}

func TestAnySysfsGivesEveryCPUOnce(t *testing.T) {
	cpus := set("0-3")
	garbled := machine{cores: [][]int{{0, 1}, {1, 2}}, numa: map[int]string{0: "x"}, distances: map[int]string{0: "10 20 y"}}
	for name, topology := range map[string]*Topology{
		"this host's": Read(os.DirFS("/sys"), cpus), "none": Read(fstest.MapFS{}, cpus), "garbled": Read(garbled.sysfs(), cpus),
	} {
		if got := topology.Choose(Request{Count: 4, Slots: 4}); got.String() != "0-3" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

// Jobs come and go at random. What is expected is worked out from the machine, not from what Read made of it.
func TestChoicesKeepTheirPromises(t *testing.T) {
	for name, m := range machines {
		sys := m.sysfs()
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 0))
			allowed := m.cpus()
			for range random.IntN(3) {
				allowed = allowed.Minus(idset.Of(random.IntN(allowed.Len())))
			}
			topology := Read(sys, allowed)
			slots := []int{len(topology.cores), allowed.Len(), 1 + random.IntN(allowed.Len())}[seed%3]
			var jobs []idset.Set
			var busy idset.Set
			for range 60 {
				if busy.Len() == slots || len(jobs) > 0 && random.IntN(3) == 0 {
					i := random.IntN(len(jobs))
					busy = busy.Minus(jobs[i])
					jobs = slices.Delete(jobs, i, i+1)
					continue
				}
				r := Request{Count: 1 + random.IntN(min(9, slots-busy.Len())), Busy: busy, Slots: slots, Near: []int{random.IntN(2)}}
				got := topology.Choose(r)
				if fault := m.judge(allowed, slots <= len(topology.cores), r, got); fault != "" {
					t.Fatalf("%s, seed %d: %+v got %s of %s: %s", name, seed, r, got, allowed, fault)
				}
				jobs = append(jobs, got)
				busy = busy.Union(got)
			}
		}
	}
}

func (m machine) judge(allowed idset.Set, corePerSlot bool, r Request, got idset.Set) string {
	if got.Len() != r.Count || !got.Minus(allowed.Minus(r.Busy)).IsZero() {
		return "not that many free CPUs"
	}
	var idle idset.Set // what the job could have without sharing a core
	partlyUsed := 0
	for _, threads := range m.cores {
		core := idset.Of(threads...).Intersect(allowed)
		taken := core.Intersect(got).Len()
		if corePerSlot && core.Intersect(got.Union(r.Busy)).Len() > 1 {
			return "two slots on one core"
		}
		if !core.Intersect(r.Busy).IsZero() {
			continue
		}
		if corePerSlot {
			core = core.Lowest(1)
		}
		if taken > 0 && taken < core.Len() {
			partlyUsed++
		}
		idle = idle.Union(core)
	}
	if got.Intersect(idle).Len() != min(r.Count, idle.Len()) || partlyUsed > 1 {
		return "a core is shared or split without need"
	}
	fits, within := false, false
	for node, list := range m.numa {
		room := set(list).Intersect(idle).Len() >= r.Count
		inside := got.Minus(set(list)).IsZero()
		if room && node == r.Near[0] && !inside {
			return "not near its GPU"
		}
		fits = fits || room
		within = within || inside
	}
	if fits && !within {
		return "not on one NUMA node"
	}
	return ""
}

func BenchmarkChoose(b *testing.B) {
	m := machine{
		cores: coresOf(128, func(i int) []int { return []int{i, i + 128} }),
		numa:  map[int]string{0: "0-63,128-191", 1: "64-127,192-255"},
	}
	topology := Read(m.sysfs(), m.cpus())
	r := Request{Count: 8, Busy: set("0-40,128-160"), Slots: 256}
	for b.Loop() {
		topology.Choose(r)
	}
}
