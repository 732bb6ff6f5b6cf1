package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// MaxTasksPerProc bounds how far a piece may oversubscribe its processors, and with that the size of a node file.
const MaxTasksPerProc = 64

// Tasks are the processes that each piece of a chunk is meant for, such as the ranks of an MPI program.
// The zero value is for a request that does not speak of tasks.
type Tasks struct {
	Count int `json:"count"`
	// Procs is the processors, or threads, for each task.
	Procs int `json:"procs"`
	// Implied marks a Procs that the request left open.
	Implied bool `json:"implied,omitempty"`
}

// HasTasks reports whether the request speaks of tasks. If it does, all its chunks do.
func (s Shape) HasTasks() bool {
	return slices.ContainsFunc(s, func(c Chunk) bool { return c.Tasks != Tasks{} })
}

// tasksOpen stands for a number of tasks that a chunk has not given, since it may give 0.
const tasksOpen = -1

// parseSelect reads the value of select=, such as "2:ncpus=4:mpiprocs=2:mem=2gb+1:ncpus=1".
func parseSelect(text string) (Shape, error) {
	blank := Chunk{Count: 1, Packed: true, Tasks: Tasks{Count: tasksOpen}}
	shape, err := parseChunks(text, blank, (*Chunk).setSelected)
	if err != nil {
		return nil, err
	}
	hasTasks := slices.ContainsFunc(shape, func(c Chunk) bool { return c.Tasks != blank.Tasks })
	for i := range shape {
		c := &shape[i]
		if !hasTasks {
			c.Tasks = Tasks{}
			c.Procs = max(1, c.Procs)
		} else if err := c.settleTasks(); err != nil {
			return nil, err
		}
	}
	return shape, nil
}

// settleTasks fills in what a chunk leaves open: one task, which may use all the processors.
func (c *Chunk) settleTasks() error {
	t := &c.Tasks
	if t.Count == tasksOpen {
		t.Count = 1
	}
	c.Procs = cmp.Or(c.Procs, max(1, t.Count)*max(1, t.Procs))
	if t.Procs == 0 {
		t.Procs = c.Procs
		t.Implied = true
	}
	if t.Count > MaxTasksPerProc*c.Procs {
		return fmt.Errorf("mpiprocs=%d is more than %d for each of ncpus=%d", t.Count, MaxTasksPerProc, c.Procs)
	}
	return nil
}

func (c *Chunk) setSelected(key, text string) (err error) {
	switch key {
	case "ncpus":
		c.Procs, err = parsePositive(key, text)
	case "mpiprocs":
		c.Tasks.Count, err = parseCount(text)
	case "ompthreads":
		c.Tasks.Procs, err = parsePositive(key, text)
	case "ngpus":
		err = c.setGPUs(text)
	case "mem":
		var size Size
		size, err = ParseSize(text)
		c.Mem = size.Bytes()
	case "host", "vnode":
		err = c.need(text)
	case "arch":
		if !strings.EqualFold(text, "linux") {
			err = c.need(text)
		}
	default:
		if !isName(key) || BuiltIn(key) {
			return fmt.Errorf("select= takes ncpus, mpiprocs, ompthreads, ngpus, mem, host and the nodes' own resources, not %.40q", key)
		}
		err = c.setSiteResource(key, text)
	}
	return err
}

// setSiteResource reads an amount, or else a property: bigmem=true asks for bigmem, and model=skylake for skylake.
func (c *Chunk) setSiteResource(name, text string) error {
	switch {
	case strings.EqualFold(text, "true"):
		return c.need(name)
	case strings.EqualFold(text, "false"):
		return fmt.Errorf("%s=%s: a job can ask for nodes with a property, but not for those without it", name, text)
	case text != "" && unicode.IsLetter(rune(text[0])):
		return c.need(text)
	}
	return c.setNamed(name, text)
}
