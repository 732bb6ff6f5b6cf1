// Package devices finds a host's GPUs, works out what keeps a job to its own, and measures their use.
package devices

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

// Vendor decides how a GPU is named to a job. It is empty for one that is known only by its device file.
type Vendor string

// The vendors.
const (
	NVIDIA Vendor = "nvidia"
	AMD    Vendor = "amd"
)

// DefaultPattern is the default of mom.gpuDevice.
const DefaultPattern = "/dev/nvidia%d"

// GPU is what a job is given: a whole GPU, a MIG instance or a partition of an AMD GPU.
type GPU struct {
	Vendor Vendor
	Model  string
	// Profile is that of a MIG instance, such as "1g.10gb".
	Profile string
	UUID    string
	Mem     int64  // bytes; 0 if unknown
	PCI     string // as sysfs spells it: "0000:17:00.0"
	// NUMANode is the one that it is attached to, or -1 if that is unknown.
	NUMANode int
	// File is its device file, and Devices all that a job must open to use it.
	File    string
	Devices []cgroup.Device

	// number is what the vendor's library calls it when nothing is fenced, as far as that is known.
	number int
	// parent and instance find a MIG instance in nvidia-smi's report.
	parent   string
	instance migID
}

// ID tells the GPU from the host's others, whatever their order.
func (g GPU) ID() string { return cmp.Or(g.UUID, g.File) }

// Inventory is the GPUs of a host. It never changes.
type Inventory struct {
	// GPUs are in the order of the indices that the server hands out.
	GPUs []GPU
	// Absence is why a vendor's tool found none, if it said.
	Absence string
	// withheld are the devices of GPUs that no job can be given, such as one in MIG mode without instances.
	withheld []cgroup.Device
}

// Host is where GPUs are looked for. The zero value is this machine.
type Host struct {
	// Root has dev, proc and sys.
	Root string
	// SMI is the program to run as nvidia-smi.
	SMI string
}

func (h Host) path(parts ...string) string {
	return filepath.Join(cmp.Or(h.Root, "/"), filepath.Join(parts...))
}

// read is a small file of the kernel's, or "" if there is none.
func (h Host) read(parts ...string) string {
	text, _ := os.ReadFile(h.path(parts...))
	return strings.TrimSpace(string(text))
}

func (h Host) exists(path string) bool {
	_, err := os.Stat(h.path(path))
	return err == nil
}

// device is that of a file, or else the one that the driver would give it. Anybody can have NVIDIA's files made.
func (h Host) device(path string, major, minor int) cgroup.Device {
	if d, ok := cgroup.DeviceAt(h.path(path)); ok {
		return d
	}
	return cgroup.Device{Major: uint32(major), Minor: uint32(minor)}
}

func (h Host) numaNode(pci string) int {
	node, err := strconv.Atoi(h.read("sys/bus/pci/devices", pci, "numa_node"))
	if err != nil {
		return -1
	}
	return node
}

// Discover asks the drivers. A pattern other than the default says which device files are the GPUs, and their order.
func (h Host) Discover(ctx context.Context, pattern string) (*Inventory, error) {
	found := new(Inventory)
	err := h.addNVIDIA(ctx, found)
	if err != nil {
		driverLoaded := h.exists(nvidiaProc)
		if driverLoaded || errors.Is(err, errNoAnswer) {
			return nil, err
		}
		found.Absence = err.Error()
	}
	h.addAMD(found)
	pattern = cmp.Or(pattern, DefaultPattern)
	noDriver := len(found.GPUs) == 0 && len(found.withheld) == 0 && found.Absence == ""
	if pattern != DefaultPattern || noDriver {
		return h.byPattern(pattern, found), nil
	}
	return found, nil
}

// byPattern lists the files that fit, with what the drivers have said of them.
func (h Host) byPattern(pattern string, known *Inventory) *Inventory {
	found := &Inventory{Absence: known.Absence, withheld: known.devices()}
	for _, number := range h.numbers(pattern) {
		g := GPU{File: fileOf(pattern, number), NUMANode: -1, number: number}
		if d, ok := cgroup.DeviceAt(h.path(g.File)); ok {
			g.Devices = []cgroup.Device{d}
		}
		before := len(found.GPUs)
		for _, other := range known.GPUs {
			if other.File == g.File || g.Devices != nil && slices.Contains(other.Devices, g.Devices[0]) {
				found.GPUs = append(found.GPUs, other)
			}
		}
		if len(found.GPUs) == before {
			found.GPUs = append(found.GPUs, g)
		}
	}
	return found
}

func fileOf(pattern string, number int) string {
	return strings.Replace(pattern, "%d", strconv.Itoa(number), 1)
}

// numbers lists in order those with which the pattern names a file.
func (h Host) numbers(pattern string) []int {
	before, after, _ := strings.Cut(pattern, "%d")
	dir, prefix := filepath.Split(before)
	suffix, _, _ := strings.Cut(after, "/")
	entries, _ := os.ReadDir(h.path(dir)) // no folder, no files
	var numbers []int
	for _, e := range entries {
		digits := strings.TrimSuffix(strings.TrimPrefix(e.Name(), prefix), suffix)
		n, err := strconv.Atoi(digits)
		if err == nil && n >= 0 && e.Name() == prefix+strconv.Itoa(n)+suffix && h.exists(fileOf(pattern, n)) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Believed is GPUs that are declared, and need not exist.
func Believed(count int) *Inventory {
	believed := new(Inventory)
	for number := range count {
		believed.GPUs = append(believed.GPUs, GPU{NUMANode: -1, number: number})
	}
	return believed
}

// devices lists those of every GPU, perhaps more than once.
func (inv *Inventory) devices() []cgroup.Device {
	all := slices.Clone(inv.withheld)
	for _, g := range inv.GPUs {
		all = append(all, g.Devices...)
	}
	return all
}
