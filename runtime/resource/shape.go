package resource

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxNeeds bounds the properties that are copied to every chunk.
const maxNeeds = 64

// Chunk is Count alike pieces of a job, each of which sits on one node.
type Chunk struct {
	Count int
	Procs int   // of each piece
	Mem   int64 // bytes, of each piece
	// Named is what each piece takes of its node besides, GPUs among it.
	Named Amounts
	// GPUType is that of its GPUs, or "" for any.
	GPUType string
	// Needs are words that the node must answer to, by its name or by a property.
	Needs []string
	// Packed pieces may share a node (procs=, select=). Otherwise each takes a node of its own (nodes=).
	Packed bool
	Tasks  Tasks // of each piece
}

// Shape is a request reduced to what placement needs.
type Shape []Chunk

// Procs is the total of processors.
func (s Shape) Procs() int { return total(s, func(c Chunk) int { return c.Procs }) }

// GPUs is the total of GPUs.
func (s Shape) GPUs() int { return total(s, func(c Chunk) int { return int(c.Named.Get(GPUs)) }) }

// Named is the total of each named resource.
func (s Shape) Named() Amounts {
	var sum Amounts
	for _, c := range s {
		sum = sum.Plus(c.Named.Times(c.Count))
	}
	return sum
}

// CheckNamed refuses a shape with too many named resources, or whose totals of them could overflow.
func (s Shape) CheckNamed() error {
	var most Amounts
	for _, c := range s {
		most = most.Most(c.Named)
		if err := checkNamedCount(most); err != nil {
			return err
		}
	}
	for a := range most.All() {
		sum := 0.0
		for _, c := range s {
			sum += float64(c.Count) * float64(c.Named.Get(a.Name))
		}
		if sum > MaxBytes {
			return fmt.Errorf("the request adds up to more than 1024pb of %s", a.Name)
		}
	}
	return nil
}

// Mem is the total of memory in bytes.
func (s Shape) Mem() int64 { return total(s, func(c Chunk) int64 { return c.Mem }) }

// Nodes is the number of nodes asked for. Single processors that may land anywhere count as one.
func (s Shape) Nodes() int {
	n := 0
	for _, c := range s {
		if c.Packed && c.Procs == 1 {
			n++
		} else {
			n += c.Count
		}
	}
	return n
}

func total[N int | int64](s Shape, each func(Chunk) N) N {
	var sum N
	for _, c := range s {
		sum += N(c.Count) * each(c)
	}
	return sum
}

// Shape works out the pieces that l asks for. With no processors named it is one.
func (l List) Shape() (Shape, error) {
	l, err := l.withGPUsSpelledOut()
	if err != nil {
		return nil, err
	}
	shape, err := l.chunks()
	if err != nil {
		return nil, err
	}
	var procs, tasks, mem float64 // floats cannot overflow
	for _, c := range shape {
		procs += float64(c.Count) * float64(c.Procs)
		tasks += float64(c.Count) * float64(c.Tasks.Count)
		mem += float64(c.Count) * max(float64(c.Mem), float64(c.Procs)*float64(l.PMem.Bytes()))
	}
	if max(procs, tasks) > MaxCount || mem > MaxBytes {
		return nil, fmt.Errorf("the request adds up to more than %d processors or 1024pb of memory", MaxCount)
	}
	if tasks == 0 && shape.HasTasks() {
		return nil, errors.New("mpiprocs is 0 in every chunk")
	}
	shape, err = shape.sharingGPUs(l.TotalGPUs)
	if err != nil {
		return nil, err
	}
	needs := strings.FieldsFunc(l.Feature+":"+l.Host, func(c rune) bool { return c == ':' || c == '&' })
	for _, platform := range []string{l.OS, l.Arch} {
		if platform != "" && !strings.EqualFold(platform, "linux") {
			needs = append(needs, platform)
		}
	}
	if len(needs) > maxNeeds {
		return nil, fmt.Errorf("feature and host name more than %d properties", maxNeeds)
	}
	for i := range shape {
		c := &shape[i]
		c.Named = c.Named.Over(Of(GPUs, Count(l.GPUs)))
		c.GPUType = cmp.Or(c.GPUType, l.GPUType)
		c.Needs = slices.Concat(c.Needs, needs)
	}
	if err := shape.CheckNamed(); err != nil {
		return nil, err
	}
	shape.shareMemory(l.Mem.Bytes(), l.PMem.Bytes())
	return shape.arranged(l.Place)
}

func (l List) chunks() (Shape, error) {
	ways := 0
	for _, set := range []bool{l.Nodes != "", l.Select != "", l.Procs != 0, l.NCPUs != 0} {
		if set {
			ways++
		}
	}
	switch {
	case ways > 1:
		return nil, errors.New("nodes, select, procs and ncpus may not be mixed: use one of them")
	case l.Nodes != "":
		return l.Nodes.Chunks()
	case l.Select != "":
		return parseSelect(l.Select)
	case l.Procs != 0 && l.GPUs+l.TotalGPUs != 0: // the GPUs are asked for once, not once for each processor
		return Shape{{Count: 1, Procs: l.Procs}}, nil
	case l.Procs != 0:
		return Shape{{Count: l.Procs, Procs: 1, Packed: true}}, nil
	case l.NCPUs != 0:
		return Shape{{Count: 1, Procs: l.NCPUs}}, nil
	}
	return Shape{{Count: max(1, l.NodeCount), Procs: 1}}, nil
}
