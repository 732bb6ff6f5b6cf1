package devices

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

const (
	kfdNode  = "sys/class/kfd/kfd/topology/nodes/%d"
	drmMajor = 226
)

// addAMD adds the GPUs of the kernel's topology, in its order, which is ROCm's.
// All share /dev/kfd, and ROCm leaves out those whose render node it may not open.
func (h Host) addAMD(inv *Inventory) {
	var gpus []GPU
	for _, number := range h.numbers(kfdNode) {
		node := fileOf(kfdNode, number)
		properties := h.read(node, "properties")
		property := func(name string) uint64 { return numberIn(properties, name) }
		minor := int(property("drm_render_minor"))
		if property("simd_count") == 0 || minor == 0 { // a processor
			continue
		}
		location := property("location_id")
		g := GPU{
			Vendor: AMD,
			File:   fmt.Sprintf("/dev/dri/renderD%d", minor),
			// A partition has its number where the PCI function would be.
			PCI:    fmt.Sprintf("%04x:%02x:%02x.0", property("domain"), location>>8&0xff, location>>3&0x1f),
			Mem:    int64(numberIn(h.read(node, "mem_banks/0/properties"), "size_in_bytes")),
			number: len(gpus),
		}
		g.NUMANode = h.numaNode(g.PCI)
		version := property("gfx_target_version")
		architecture := fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
		g.Model = cmp.Or(h.read("sys/bus/pci/devices", g.PCI, "product_name"), architecture)
		if id := property("unique_id"); id != 0 {
			g.UUID = fmt.Sprintf("GPU-%016x", id)
		}
		g.Devices = append([]cgroup.Device{h.device(g.File, drmMajor, minor)}, h.drmDevices(g.sysfs())...)
		inv.withheld = append(inv.withheld, g.Devices...)
		if h.exists(g.File) {
			gpus = append(gpus, g)
		}
	}
	for _, g := range gpus {
		// Under some kernels the partitions of a GPU have one id.
		if slices.ContainsFunc(gpus, func(other GPU) bool { return other.UUID == g.UUID && other.File != g.File }) {
			g.UUID = ""
		}
		inv.GPUs = append(inv.GPUs, g)
	}
}

// numberIn reads a line such as "simd_count 440". A missing one is 0.
func numberIn(properties, name string) uint64 {
	n, _ := strconv.ParseUint(field(properties, name+" "), 10, 64)
	return n
}

// sysfs is the folder of an AMD GPU.
func (g GPU) sysfs() string { return filepath.Join("sys/class/drm", filepath.Base(g.File), "device") }

// drmDevices is the card and the render node below a folder of sysfs, through which graphics libraries reach a GPU.
func (h Host) drmDevices(dir string) []cgroup.Device {
	var found []cgroup.Device
	for _, kind := range []string{"card%d", "renderD%d"} {
		for _, minor := range h.numbers(filepath.Join(dir, "drm", kind)) {
			found = append(found, h.device(filepath.Join("/dev/dri", fileOf(kind, minor)), drmMajor, minor))
		}
	}
	return found
}
