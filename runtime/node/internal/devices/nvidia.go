package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
)

const (
	nvidiaProc  = "proc/driver/nvidia"
	nvidiaMajor = 195
)

// addNVIDIA adds the GPUs in the order of their device files, which need not be that of CUDA or of nvidia-smi.
func (h Host) addNVIDIA(ctx context.Context, inv *Inventory) error {
	// First, because it makes the device files if nothing has since the boot.
	reported, err := h.smiReport(ctx)
	ofDriver := h.driverGPUs()
	switch {
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		reported = slices.DeleteFunc(slices.Clone(ofDriver), func(g smiGPU) bool { return !h.exists("/dev/nvidia" + g.Minor) })
	case err != nil:
		return err
	}
	// The driver also lists GPUs that are excluded, or outside this container.
	for _, g := range slices.Concat(ofDriver, reported) {
		inv.withheld = append(inv.withheld, h.wholeGPU(g).Devices...)
	}
	var names map[migPlace]migName
	if slices.ContainsFunc(reported, func(g smiGPU) bool { return len(g.Instances) > 0 }) {
		list, err := h.smi(ctx, "-L")
		if err != nil {
			return err
		}
		names = parseList(string(list))
	}
	for _, g := range reported {
		whole := h.wholeGPU(g)
		if g.MIGMode != "Enabled" {
			inv.GPUs = append(inv.GPUs, whole)
			continue
		}
		for _, instance := range g.Instances {
			part, err := h.migInstance(whole, instance, names[migPlace{g.UUID, instance.Index}])
			if err != nil {
				return err
			}
			inv.GPUs = append(inv.GPUs, part)
		}
	}
	slices.SortStableFunc(inv.GPUs, func(a, b GPU) int { return cmp.Compare(a.number, b.number) })
	return nil
}

// driverGPUs is what the kernel's driver says, which is all but memory and MIG.
func (h Host) driverGPUs() []smiGPU {
	entries, _ := os.ReadDir(h.path(nvidiaProc, "gpus")) // no driver, no GPUs
	var gpus []smiGPU
	for _, e := range entries {
		text := h.read(nvidiaProc, "gpus", e.Name(), "information")
		g := smiGPU{PCI: e.Name(), Model: field(text, "Model:"), UUID: field(text, "GPU UUID:"), Minor: field(text, "Device Minor:")}
		if strings.Contains(g.UUID, "?") { // the GPU has not been started yet
			g.UUID = ""
		}
		gpus = append(gpus, g)
	}
	return gpus
}

// field is the rest of the line that begins with a name.
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, name); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (h Host) wholeGPU(from smiGPU) GPU {
	g := GPU{Vendor: NVIDIA, Model: from.Model, UUID: from.UUID, Mem: mebibytes(from.Mem), PCI: sysfsAddress(from.PCI)}
	g.NUMANode = h.numaNode(g.PCI)
	minor, err := strconv.Atoi(from.Minor)
	if err == nil { // under WSL a GPU has no device file
		g.number = minor
		g.File = fileOf(DefaultPattern, minor)
		g.Devices = append([]cgroup.Device{h.device(g.File, nvidiaMajor, minor)}, h.drmDevices("sys/bus/pci/devices/"+g.PCI)...)
	}
	return g
}

// sysfsAddress respells nvidia-smi's "00000000:3B:00.0".
func sysfsAddress(address string) string {
	domain, rest, _ := strings.Cut(strings.ToLower(address), ":")
	n, err := strconv.ParseUint(domain, 16, 32)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%04x:%s", n, rest)
}

// migInstance is used through its GPU's device, and the capability devices of its GPU instance and its compute instance.
func (h Host) migInstance(g GPU, instance smiInstance, name migName) (GPU, error) {
	if name.uuid == "" {
		return g, fmt.Errorf("nvidia-smi -L does not list MIG device %d of %s", instance.Index, g.UUID)
	}
	g.parent = g.UUID
	g.instance = instance.id()
	g.UUID = name.uuid
	g.Profile = name.profile
	g.Mem = mebibytes(instance.Mem)
	g.Devices = slices.Clone(g.Devices)
	major, majorErr := h.capabilityMajor()
	minors := h.read("proc/driver/nvidia-caps/mig-minors")
	ofGPU := fmt.Sprintf("gpu%d/gi%d", g.number, instance.GPU)
	for _, capability := range []string{ofGPU, fmt.Sprintf("%s/ci%d", ofGPU, instance.Compute)} {
		minor, err := strconv.Atoi(field(minors, capability+"/access "))
		if err != nil || majorErr != nil {
			return g, fmt.Errorf("the driver has no capability device for the MIG instance %s", capability)
		}
		g.Devices = append(g.Devices, cgroup.Device{Major: uint32(major), Minor: uint32(minor)})
	}
	return g, nil
}

func (h Host) capabilityMajor() (int, error) {
	for line := range strings.Lines(h.read("proc/devices")) {
		if words := strings.Fields(line); len(words) == 2 && words[1] == "nvidia-caps" {
			return strconv.Atoi(words[0])
		}
	}
	return 0, fs.ErrNotExist
}
