package resource

import "strconv"

// Breach is an amount on the wrong side of a bound.
type Breach struct {
	Resource string // the bound's name
	Asked    string
	Bound    string
}

// Above lists what l asks beyond the maxima. Counts and memory are compared as
// totals, so procs=64 does not slip past a maximum spelt ncpus, nor pmem past mem.
func (l List) Above(maxima List) []Breach {
	return l.breaches(maxima, func(asked, bound int64) bool { return asked > bound })
}

// Below lists what l asks short of the minima. A time or size that l does not set is not short.
func (l List) Below(minima List) []Breach {
	return l.breaches(minima, func(asked, bound int64) bool { return asked != 0 && asked < bound })
}

func (l List) breaches(b List, breaks func(asked, bound int64) bool) []Breach {
	if b == (List{}) {
		return nil
	}
	shape, _ := l.Shape() // a list without a shape is refused elsewhere; its other amounts still compare
	nodes, _ := b.Nodes.Chunks()
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	duration := func(n int64) string { return Duration(n).String() }
	size := func(n int64) string { return Bytes(n).String() }

	var found []Breach
	for _, c := range []struct {
		name         string
		asked, bound int64
		show         func(int64) string
	}{
		{"walltime", int64(l.Walltime), int64(b.Walltime), duration},
		{"cput", int64(l.CPUTime), int64(b.CPUTime), duration},
		{"pcput", int64(l.PCPUTime), int64(b.PCPUTime), duration},
		{"mem", max(l.Mem.Bytes(), shape.Mem()), b.Mem.Bytes(), size},
		{"pmem", l.PMem.Bytes(), b.PMem.Bytes(), size},
		{"vmem", l.VMem.Bytes(), b.VMem.Bytes(), size},
		{"pvmem", l.PVMem.Bytes(), b.PVMem.Bytes(), size},
		{"file", l.File.Bytes(), b.File.Bytes(), size},
		{"nodect", int64(shape.Nodes()), int64(b.NodeCount), number},
		{"nodes", int64(shape.Nodes()), int64(nodes.Nodes()), number},
		{"procs", int64(shape.Procs()), int64(b.Procs), number},
		{"ncpus", int64(shape.Procs()), int64(b.NCPUs), number},
		{"gpus", int64(shape.GPUs()), int64(b.GPUs), number},
		{"ngpus", int64(shape.GPUs()), int64(b.TotalGPUs), number},
	} {
		if c.bound != 0 && breaks(c.asked, c.bound) {
			found = append(found, Breach{c.name, c.show(c.asked), c.show(c.bound)})
		}
	}
	return found
}
