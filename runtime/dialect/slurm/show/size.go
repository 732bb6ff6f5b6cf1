package show

import (
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// TRES is an amount of what Slurm calls trackable resources.
type TRES struct {
	CPUs, Nodes int
	Mem         int64 // bytes
	// Named has the GPUs and the site's own resources.
	Named resource.Amounts
}

// Asked is what a job's resources ask for.
func Asked(l resource.List) TRES {
	shape, _ := l.Shape() // the server stores no job whose shape is bad
	return TRES{CPUs: shape.Procs(), Nodes: shape.Nodes(), Mem: shape.Mem(), Named: shape.Named()}
}

// Allocated is what an attempt was given.
func Allocated(a *job.Attempt) TRES {
	t := TRES{CPUs: a.Procs(), Nodes: len(a.Parts)}
	for _, p := range a.Parts {
		t.Mem += p.Mem
		t.Named = t.Named.Plus(p.Amounts())
	}
	return t
}

// String is the form of squeue and scontrol: cpu=3,mem=2G,node=2,billing=3,gres/gpu=1. It leaves out what is zero.
func (t TRES) String() string { return strings.Join(t.Items(), ",") }

// Items are the parts of String. sacct has them in alphabetical order.
func (t TRES) Items() (items []string) {
	add := func(name, value string) {
		if value != "0" {
			items = append(items, name+"="+value)
		}
	}
	add("cpu", strconv.Itoa(t.CPUs))
	add("mem", slurm.FormatSize(t.Mem))
	add("node", strconv.Itoa(t.Nodes))
	add("billing", strconv.Itoa(t.CPUs))
	for a := range t.Named.All() {
		name, count := Gres(a)
		add("gres/"+name, count)
	}
	return items
}

// Gres is a named resource in Slurm's words, such as gpu and 2, or scratch and 10G.
func Gres(a resource.Amount) (name, count string) {
	name = a.Name
	if name == resource.GPUs {
		name = "gpu"
	}
	if a.IsSize {
		return name, slurm.FormatSize(a.Value)
	}
	return name, strconv.FormatInt(a.Value, 10)
}

// Indices is the waiting elements of an array with its slot limit, which may be nil: 3-6%2.
func Indices(indices idset.Set, slotLimit *int) string {
	if slotLimit == nil {
		return indices.String()
	}
	return indices.String() + "%" + strconv.Itoa(*slotLimit)
}
