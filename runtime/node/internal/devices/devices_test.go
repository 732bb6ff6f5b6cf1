package devices

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func wantGPUs(t *testing.T, found *Inventory, want ...string) {
	t.Helper()
	var got []string
	for _, g := range found.GPUs {
		got = append(got, fmt.Sprintf("%s %s %dmb %s numa%d", g.File, g.Type(), g.Mem>>20, g.UUID, g.NUMANode))
	}
	if !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestDiscovery(t *testing.T) {
	s := nvidiaHost(t)
	wantGPUs(t, s.discover(""), "/dev/nvidia0 t4 15360mb GPU-t numa1", "/dev/nvidia1 3g.40gb 40192mb MIG-x numa-1",
		"/dev/nvidia1 1g.10gb 9728mb MIG-y numa-1", "/dev/nvidia2 a100 40960mb GPU-a numa-1")

	s = newStandIn(t)
	wantGPUs(t, s.discover(""))
	s.addDriverGPU("0000:17:00.0", 4, "Tesla T4", "GPU-t")
	wantGPUs(t, s.discover(""), "/dev/nvidia4 t4 0mb GPU-t numa-1")

	s = amdHost(t)
	amd := []string{"/dev/dri/renderD129 mi210 65536mb GPU-000000000000beef numa3", "/dev/dri/renderD130 gfx90a 65536mb GPU-000000000000bef0 numa-1"}
	wantGPUs(t, s.discover(""), amd...)
	wantGPUs(t, s.discover("/dev/dri/renderD%d"), amd...)

	for _, name := range []string{"accel10", "accel2", "accelctl"} {
		s.put("dev/"+name, "")
	}
	wantGPUs(t, s.discover("/dev/accel%d"), "/dev/accel2  0mb  numa-1", "/dev/accel10  0mb  numa-1")
}

func TestGrants(t *testing.T) {
	nvidia, amd := nvidiaHost(t).discover(""), amdHost(t).discover("")
	for _, c := range []struct {
		found    *Inventory
		indices  idset.Set
		canFence bool
		want     string
	}{
		{nvidia, idset.Set{}, true, "[{195 0} {195 1} {195 2} {195 3} {237 147} {237 148} {237 255} {237 256}] map[CUDA:]"},
		{nvidia, idset.Range(3, 3), true, "[{195 0} {195 1} {195 3} {237 147} {237 148} {237 255} {237 256}] map[CUDA:0]"},
		{nvidia, idset.Range(2, 2), true, "[{195 0} {195 2} {195 3} {237 147} {237 148}] map[CUDA:MIG-y]"},
		{nvidia, idset.Range(3, 3), false, "[] map[CUDA:GPU-a]"},
		{amd, idset.Range(1, 1), true, "[{226 1} {226 129}] map[CUDA:0 ROCR:0]"},
		{amd, idset.Range(1, 1), false, "[] map[CUDA:0 ROCR:GPU-000000000000bef0]"},
		{amd, idset.Set{}, false, "[] map[CUDA: ROCR:]"},
		{Believed(4), idset.Range(2, 3), true, "[] map[CUDA:2,3]"},
	} {
		grant := c.found.Grant(c.indices, c.canFence)
		if got := strings.ReplaceAll(fmt.Sprint(grant.Deny, grant.Variables), "_VISIBLE_DEVICES", ""); got != c.want {
			t.Errorf("GPUs %s are granted by %s, want %s", c.indices, got, c.want)
		}
	}
}

func TestTypes(t *testing.T) {
	for model, want := range map[string]string{
		"Tesla V100-PCIE-32GB": "v100", "NVIDIA RTX A6000": "a6000", "NVIDIA GeForce GTX 1080 Ti": "gtx1080ti", "NVIDIA L40S": "l40s",
		"NVIDIA RTX 6000 Ada Generation": "rtx6000ada", "NVIDIA TITAN V": "titanv", "AMD Instinct MI300X OAM": "mi300x", "": "",
	} {
		if got := (GPU{Model: model}).Type(); got != want {
			t.Errorf("%q has the type %q, want %q", model, got, want)
		}
	}
}

func TestAHangingNvidiaSMIIsGivenUp(t *testing.T) {
	s := newStandIn(t)
	s.put("nvidia-smi", "#!/bin/sh\nexec sleep 600\n")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.Discover(ctx, ""); !errors.Is(err, errNoAnswer) {
		t.Errorf("the error is %v", err)
	}
}

func TestFilesLeftByABrokenDriverAreNoGPUs(t *testing.T) {
	s := newStandIn(t)
	s.put("dev/nvidia0", "")
	s.put("nvidia-smi", "#!/bin/sh\necho NVIDIA-SMI has failed; exit 9\n")
	if found := s.discover(""); len(found.GPUs) > 0 || !strings.Contains(found.Absence, "has failed") {
		t.Errorf("found %+v", found)
	}
}

func awaitFault(t *testing.T, m *Monitor, want string) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		_, fault := m.State()
		if strings.HasPrefix(fault, want) && (fault == "") == (want == "") {
			return
		}
		if time.Since(began) > time.Minute {
			t.Fatalf("the fault is %q, want %q", fault, want)
		}
	}
}

func TestANodeIsUnfitUntilItsGPUsAppear(t *testing.T) {
	s := newStandIn(t)
	s.put("dev/nvidia0", "")
	m := &Monitor{Host: s.Host, Changed: func() {}}
	m.Configure(t.Context(), Declared{Count: 2})
	if _, err := m.Hold(t.Context(), "run", idset.Range(1, 1)); err == nil || !strings.HasPrefix(err.Error(), "GPUs: 2 declared, but 1 found") {
		t.Errorf("the error is %v", err)
	}
	s.put("dev/nvidia1", "")
	awaitFault(t, m, "")

	m.Configure(t.Context(), Declared{})
	if found, err := m.Hold(t.Context(), "run", idset.Set{}); found != nil || err != nil {
		t.Errorf("a node that declares none has %v, %v", found, err)
	}
}

func TestGPUsThatAppearOneByOneAreAllFound(t *testing.T) {
	s := newStandIn(t)
	s.put("dev/nvidia0", "")
	looks := make(chan struct{}, 10)
	m := &Monitor{Host: s.Host, Changed: func() { looks <- struct{}{} }}
	m.Configure(t.Context(), Declared{Auto: true})
	<-looks
	s.put("dev/nvidia1", "")
	select {
	case <-looks:
	case <-time.After(lookEvery / 2):
	}
	if found, _ := m.State(); len(found.GPUs) != 2 {
		t.Errorf("it has found %d", len(found.GPUs))
	}
}

func TestANodeIsUnfitWhileAJobsGPUHasAnotherIndex(t *testing.T) {
	s := nvidiaHost(t)
	m := &Monitor{Host: s.Host, Changed: func() {}}
	m.Adopt("same", s.FileIDs("", idset.Range(0, 0)))
	m.Adopt("moved", s.FileIDs("", idset.Range(2, 2)))
	m.Configure(t.Context(), Declared{Auto: true})
	awaitFault(t, m, "GPUs: they have changed under running jobs")
	m.Release("moved")
	awaitFault(t, m, "")
}

func TestUseIsAddedUpAndOutlivesTheMom(t *testing.T) {
	for _, c := range []struct {
		host standIn
		want job.GPUUsage
	}{
		{nvidiaHost(t), job.GPUUsage{Busy: 10 * time.Second, Measured: 20 * time.Second, Mem: 3037 << 20}},
		{amdHost(t), job.GPUUsage{Busy: 10 * time.Second, Measured: 20 * time.Second, Mem: 2 << 20}},
	} {
		gpus, dir, began := c.host.discover("").GPUs, t.TempDir(), time.Now()
		m := &Meter{Monitor: new(Monitor), Dir: dir, runs: map[string]*tally{"run": {began: began, last: began}}}
		m.add("run", gpus, c.host.Sample(t.Context(), gpus), began.Add(10*time.Second))
		if atWork, mem := m.Latest("run"); atWork == nil || *atWork != 1 || *mem != c.want.Mem {
			t.Errorf("the latest sample is %v and %v", atWork, mem)
		}

		m = &Meter{Monitor: new(Monitor), Dir: dir}
		m.Begin("run")
		if got := m.Used("run"); got != c.want {
			t.Errorf("the use is %+v, want %+v", got, c.want)
		}
		m.Forget("run")
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
}

func FuzzNvidiaSMI(f *testing.F) {
	f.Add("<l><gpu id='0:1'><product_name>A 1</product_name><fb_memory_usage><total>1 MiB</total></fb_memory_usage></gpu></l>\nGPU-a, 1, 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		parseList(text)
		gpus, _ := parseReport([]byte(text))
		for _, g := range gpus {
			if gpuType := (GPU{Model: g.Model}).Type(); strings.ContainsAny(gpuType, ",: ") || mebibytes(g.Mem) < 0 {
				t.Errorf("%+v has the type %q", g, gpuType)
			}
		}
		for _, reading := range parseReadings(text) {
			if reading.Percent > 100 || reading.Mem < 0 {
				t.Errorf("read %+v", reading)
			}
		}
	})
}
