package devices

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// standIn is a host of plain files, in the forms of the vendors' drivers and of nvidia-smi.
type standIn struct {
	Host
	t *testing.T
}

func newStandIn(t *testing.T) standIn {
	root := t.TempDir()
	return standIn{Host{Root: root, SMI: filepath.Join(root, "nvidia-smi")}, t}
}

func (s standIn) put(path, text string) {
	s.t.Helper()
	path = s.path(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path+"~", []byte(text), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.Rename(path+"~", path); err != nil {
		s.t.Fatal(err)
	}
}

func (s standIn) discover(pattern string) *Inventory {
	s.t.Helper()
	found, err := s.Discover(s.t.Context(), pattern)
	if err != nil {
		s.t.Fatal(err)
	}
	return found
}

// addDriverGPU makes what NVIDIA's kernel driver shows.
func (s standIn) addDriverGPU(pci string, minor int, model, uuid string) {
	s.put("proc/driver/nvidia/gpus/"+pci+"/information",
		fmt.Sprintf("Model: \t\t %s\nIRQ:   \t\t 63\nGPU UUID: \t %s\nBus Location: \t %s\nDevice Minor: \t %d\n", model, uuid, pci, minor))
	s.put(fileOf(DefaultPattern, minor), "")
}

// nvidiaHost has, in the order of the bus: an A100 with minor 2, a T4 with minor 0, an H100 with minor 1
// and two MIG instances, and a GPU with minor 3 that nvidia-smi does not list.
func nvidiaHost(t *testing.T) standIn {
	s := newStandIn(t)
	s.addDriverGPU("0000:17:00.0", 2, "NVIDIA A100-SXM4-40GB", "GPU-a")
	s.addDriverGPU("0000:3b:00.0", 0, "Tesla T4", "GPU-t")
	s.addDriverGPU("0000:af:00.0", 1, "NVIDIA H100 80GB HBM3", "GPU-h")
	s.addDriverGPU("0000:d8:00.0", 3, "Unknown", "GPU-????????-????")
	s.put("sys/bus/pci/devices/0000:3b:00.0/numa_node", "1\n")
	s.put("proc/devices", "Character devices:\n195 nvidia\n236 nvidia-caps-imex-channels\n237 nvidia-caps\n")
	s.put("proc/driver/nvidia-caps/mig-minors", "config 1\nmonitor 2\ngpu1/gi1/access 147\ngpu1/gi1/ci0/access 148\ngpu1/gi13/access 255\ngpu1/gi13/ci0/access 256\n")
	s.put("nvidia-smi", `#!/bin/sh
case $1 in
-L) cat <<END
GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-a)
GPU 1: Tesla T4 (UUID: GPU-t)
GPU 2: NVIDIA H100 80GB HBM3 (UUID: GPU-h)
  MIG 3g.40gb     Device  0: (UUID: MIG-x)
  MIG 1g.10gb     Device  1: (UUID: MIG-y)
END
;;
-q) cat <<END
<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
<gpu id="00000000:17:00.0"><product_name>NVIDIA A100-SXM4-40GB</product_name><mig_mode><current_mig>Disabled</current_mig></mig_mode>
<mig_devices>None</mig_devices><uuid>GPU-a</uuid><minor_number>2</minor_number><fb_memory_usage><total>40960 MiB</total></fb_memory_usage>
<processes><process_info><process_name>./a&b<c</process_name></process_info></processes></gpu>
<gpu id="00000000:3B:00.0"><product_name>Tesla T4</product_name><mig_mode><current_mig>N/A</current_mig></mig_mode>
<uuid>GPU-t</uuid><minor_number>0</minor_number><fb_memory_usage><total>15360 MiB</total></fb_memory_usage></gpu>
<gpu id="00000000:AF:00.0"><product_name>NVIDIA H100 80GB HBM3</product_name><mig_mode><current_mig>Enabled</current_mig></mig_mode><mig_devices>
<mig_device><index>0</index><gpu_instance_id>1</gpu_instance_id><compute_instance_id>0</compute_instance_id>
<fb_memory_usage><total>40192 MiB</total><used>37 MiB</used></fb_memory_usage></mig_device>
<mig_device><index>1</index><gpu_instance_id>13</gpu_instance_id><compute_instance_id>0</compute_instance_id>
<fb_memory_usage><total>9728 MiB</total><used>900 MiB</used></fb_memory_usage></mig_device>
</mig_devices><uuid>GPU-h</uuid><minor_number>1</minor_number><fb_memory_usage><total>81559 MiB</total></fb_memory_usage></gpu>
</nvidia_smi_log>
END
;;
*) printf 'GPU-a, 80, 2000\nGPU-t, 20, 100\nGPU-h, [N/A], 937\n' ;;
esac
`)
	return s
}

// amdHost has a processor and two GPUs, whose render nodes follow that of another card.
func amdHost(t *testing.T) standIn {
	s := newStandIn(t)
	s.put(fileOf(kfdNode, 0)+"/properties", "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n")
	for i, number := range []int{2, 10} {
		node, render := fileOf(kfdNode, number), fmt.Sprint("renderD", 129+i)
		s.put(node+"/properties", fmt.Sprintf(
			"simd_count 416\ngfx_target_version 90010\nlocation_id %d\ndomain 0\ndrm_render_minor %d\nunique_id %d\n", (0xc1+i)<<8, 129+i, 0xbeef+i))
		s.put(node+"/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 68719476736\n")
		s.put("dev/dri/"+render, "")
		s.put(fmt.Sprintf("sys/class/drm/%s/device/drm/card%d/dev", render, 1+i), "")
		s.put("sys/class/drm/"+render+"/device/gpu_busy_percent", "50\n")
		s.put("sys/class/drm/"+render+"/device/mem_info_vram_used", "1048576\n")
	}
	s.put("sys/bus/pci/devices/0000:c1:00.0/product_name", "AMD Instinct MI210\n")
	s.put("sys/bus/pci/devices/0000:c1:00.0/numa_node", "3\n")
	return s
}
