// Package resource reads and compares what a job asks for with qsub -l.
package resource

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

const (
	// MaxCount bounds every number of nodes, processors or GPUs in a request.
	MaxCount = 10_000_000
	// MaxText bounds the length of a resource's value.
	MaxText = 64 << 10
)

// List is a request, or a queue's defaults or bounds. A zero field is not set.
// The JSON names are those of qsub -l and of the configuration.
type List struct {
	Nodes     NodeSpec `json:"nodes,omitempty"`
	Select    string   `json:"select,omitempty"`
	NodeCount int      `json:"nodect,omitempty"`
	Procs     int      `json:"procs,omitempty"`
	NCPUs     int      `json:"ncpus,omitempty"`
	GPUs      int      `json:"gpus,omitempty"` // on each node
	TotalGPUs int      `json:"ngpus,omitempty"`
	GPUType   string   `json:"gputype,omitempty"`
	Place     Place    `json:"place,omitempty"`

	Walltime Duration `json:"walltime,omitempty"`
	CPUTime  Duration `json:"cput,omitempty"`
	PCPUTime Duration `json:"pcput,omitempty"`

	Mem   Size `json:"mem,omitzero"`
	PMem  Size `json:"pmem,omitzero"`
	VMem  Size `json:"vmem,omitzero"`
	PVMem Size `json:"pvmem,omitzero"`
	File  Size `json:"file,omitzero"`

	Feature     string `json:"feature,omitempty"`
	Host        string `json:"host,omitempty"`
	QOS         string `json:"qos,omitempty"`
	Reservation string `json:"advres,omitempty"`
	NodeAccess  string `json:"naccesspolicy,omitempty"`
	Partition   string `json:"partition,omitempty"`
	Gres        string `json:"gres,omitempty"`
	Software    string `json:"software,omitempty"`
	// OS and Arch are node properties, but for "linux", which every node is. Other is the user's own note.
	OS    string `json:"opsys,omitempty"`
	Arch  string `json:"arch,omitempty"`
	Other string `json:"other,omitempty"`
}

// ErrUnknown marks a name that is no resource.
var ErrUnknown = errors.New("unknown resource")

// value is one field of a List, whatever its type.
type value interface {
	set(text string) error
	text() string // "" when not set
}

type field struct {
	name  string
	value value
}

func (l *List) fields() []field {
	return []field{
		{"nodes", &l.Nodes}, {"select", (*selectSpec)(&l.Select)},
		{"procs", (*count)(&l.Procs)}, {"ncpus", (*count)(&l.NCPUs)},
		{"gpus", (*gpuRequest)(l)}, {"ngpus", (*count)(&l.TotalGPUs)}, {"gputype", (*gpuTypeName)(&l.GPUType)},
		{"place", &l.Place},
		{"walltime", &l.Walltime}, {"cput", &l.CPUTime}, {"pcput", &l.PCPUTime},
		{"mem", &l.Mem}, {"pmem", &l.PMem}, {"vmem", &l.VMem}, {"pvmem", &l.PVMem}, {"file", &l.File},
		{"feature", (*word)(&l.Feature)}, {"host", (*word)(&l.Host)}, {"qos", (*word)(&l.QOS)},
		{"advres", (*word)(&l.Reservation)}, {"naccesspolicy", (*word)(&l.NodeAccess)},
		{"partition", (*word)(&l.Partition)}, {"gres", (*word)(&l.Gres)}, {"software", (*word)(&l.Software)},
		{"opsys", (*word)(&l.OS)}, {"arch", (*word)(&l.Arch)}, {"other", (*word)(&l.Other)},
		{"nodect", (*count)(&l.NodeCount)},
	}
}

// Names lists every resource.
func Names() []string {
	var names []string
	for _, f := range new(List).fields() {
		names = append(names, f.name)
	}
	return names
}

// Set parses text as the named resource. Empty text leaves the list alone.
func (l *List) Set(name, text string) error {
	if len(text) > MaxText {
		return fmt.Errorf("the value is longer than %d bytes", MaxText)
	}
	for _, f := range l.fields() {
		if f.name != name {
			continue
		}
		if text == "" {
			return nil
		}
		return f.value.set(text)
	}
	return fmt.Errorf("%w %.40s", ErrUnknown, name)
}

// All yields the name and displayed value of each resource that is set.
func (l List) All() iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) {
		for _, f := range l.fields() {
			if text := f.value.text(); text != "" && !yield(f.name, text) {
				return
			}
		}
	}
}

// Check parses every value again, for a list that arrived as JSON rather than through Set.
func (l List) Check() error {
	var scratch List
	for name, text := range l.All() {
		if err := scratch.Set(name, text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

type (
	count      int
	word       string
	selectSpec string
)

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil || n > MaxCount {
		return 0, fmt.Errorf("%.40q is not a whole number from 0 to %d", text, MaxCount)
	}
	return int(n), nil
}

func (c *count) set(text string) error {
	n, err := parseCount(text)
	*c = count(n)
	return err
}

func (c *count) text() string { return unlessZero(*c == 0, strconv.Itoa(int(*c))) }

func (w *word) set(text string) error {
	if i := strings.IndexFunc(text, func(c rune) bool { return c <= ' ' || c > '~' || c == ';' }); i >= 0 {
		return fmt.Errorf("%.40q has a blank, a semicolon or a character outside ASCII", text)
	}
	*w = word(text)
	return nil
}

func (w *word) text() string { return string(*w) }

func (s *selectSpec) set(text string) error {
	_, err := parseSelect(text)
	*s = selectSpec(text)
	return err
}

func (s *selectSpec) text() string { return string(*s) }

func (d *Duration) set(text string) (err error) {
	*d, err = ParseDuration(text)
	return err
}

func (d *Duration) text() string {
	if *d == 0 {
		return ""
	}
	return d.String()
}

func (s *Size) set(text string) (err error) {
	*s, err = ParseSize(text)
	return err
}

func (s *Size) text() string { return unlessZero(s.IsZero(), s.String()) }

func unlessZero(zero bool, text string) string {
	if zero {
		return ""
	}
	return text
}
