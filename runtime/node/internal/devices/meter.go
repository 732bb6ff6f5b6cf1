package devices

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// A run is sampled after firstSample, and then ever more rarely, down to every sampleEvery.
const (
	firstSample = time.Second
	sampleEvery = 10 * time.Second
)

// Reading is what a GPU is doing.
type Reading struct {
	// Percent is how busy it is, or negative if it does not say, as with a MIG instance.
	Percent int
	Mem     int64 // bytes in use
}

// Sample reads some GPUs, by ID. Those that cannot be read are left out.
func (h Host) Sample(ctx context.Context, gpus []GPU) map[string]Reading {
	readings := map[string]Reading{}
	var whole map[string]Reading
	if slices.ContainsFunc(gpus, func(g GPU) bool { return g.Vendor == NVIDIA && g.Profile == "" }) {
		text, _ := h.smi(ctx, "--query-gpu=uuid,utilization.gpu,memory.used", "--format=csv,noheader,nounits") // the Monitor reports a broken one
		whole = parseReadings(string(text))
	}
	var report []smiGPU
	if slices.ContainsFunc(gpus, func(g GPU) bool { return g.Profile != "" }) {
		report, _ = h.smiReport(ctx)
	}
	for _, g := range gpus {
		reading, ok := whole[g.UUID]
		switch {
		case g.Vendor == AMD:
			mem, err := strconv.ParseInt(h.read(g.sysfs(), "mem_info_vram_used"), 10, 64)
			reading, ok = Reading{percent(h.read(g.sysfs(), "gpu_busy_percent")), mem}, err == nil
		case g.Profile != "":
			reading, ok = g.readingIn(report)
		}
		if ok {
			readings[g.ID()] = reading
		}
	}
	return readings
}

func (g GPU) readingIn(report []smiGPU) (Reading, bool) {
	for _, parent := range report {
		for _, instance := range parent.Instances {
			if parent.UUID == g.parent && instance.id() == g.instance {
				return Reading{Percent: -1, Mem: mebibytes(instance.MemUsed)}, true
			}
		}
	}
	return Reading{}, false
}

func parseReadings(text string) map[string]Reading {
	readings := map[string]Reading{}
	for line := range strings.Lines(text) {
		if columns := strings.Split(line, ","); len(columns) == 3 {
			readings[columns[0]] = Reading{percent(columns[1]), mebibytes(columns[2])}
		}
	}
	return readings
}

func percent(text string) int {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n > 100 {
		return -1
	}
	return n
}

// Meter adds up the use of the GPUs that runs hold. It samples all of them at once, and only while there are any.
type Meter struct {
	Monitor *Monitor
	// Dir has a file for each run, from which a later mom carries on.
	Dir string

	mu       sync.Mutex
	runs     map[string]*tally
	sampling bool
}

type tally struct {
	used        job.GPUUsage
	began, last time.Time
	// The last sample: how many GPUs were at work, and their memory. Each is nil if none said.
	atWork *float64
	mem    *int64
}

// Begin counts a run, from what an earlier mom has counted of it.
func (m *Meter) Begin(run string) {
	t := &tally{began: time.Now(), last: time.Now()}
	if text, err := os.ReadFile(filepath.Join(m.Dir, run)); err == nil {
		_ = json.Unmarshal(text, &t.used) // after a power cut it begins at zero
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runs == nil {
		m.runs = map[string]*tally{}
	}
	m.runs[run] = t
	if !m.sampling {
		m.sampling = true
		go m.repeat()
	}
}

// Used is a run's total so far.
func (m *Meter) Used(run string) job.GPUUsage {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.runs[run]; t != nil {
		return t.used
	}
	return job.GPUUsage{}
}

// Latest is how many of a run's GPUs are at work, and their memory in use. Each is nil without a recent sample.
func (m *Meter) Latest(run string) (atWork *float64, mem *int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.runs[run]; t != nil && time.Since(t.last) < 3*sampleEvery {
		return t.atWork, t.mem
	}
	return nil, nil
}

// Forget drops a run.
func (m *Meter) Forget(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runs[run] != nil {
		delete(m.runs, run)
		_ = os.Remove(filepath.Join(m.Dir, run)) // there is none before the first sample
	}
}

func (m *Meter) repeat() {
	for {
		time.Sleep(firstSample)
		held := m.Monitor.Held()
		due, idle := m.due(held)
		if idle {
			return
		}
		if !due {
			continue
		}
		var gpus []GPU
		for _, own := range held {
			gpus = append(gpus, own...)
		}
		readings := m.Monitor.Host.Sample(context.Background(), gpus)
		// A run that has ended meanwhile must not be charged with its successor's work.
		stillHeld := m.Monitor.Held()
		for run := range held {
			m.add(run, stillHeld[run], readings, time.Now())
		}
	}
}

// due reports whether some run needs a sample. If there are no runs, the sampling is over.
func (m *Meter) due(held map[string][]GPU) (due, idle bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for run, t := range m.runs {
		due = due || held[run] != nil && time.Since(t.last) >= min(sampleEvery, t.last.Sub(t.began)/4)
	}
	m.sampling = len(m.runs) > 0
	return due, !m.sampling
}

// add takes each reading to have held since the last.
func (m *Meter) add(run string, gpus []GPU, readings map[string]Reading, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.runs[run]
	if t == nil {
		return
	}
	before, elapsed := t.used, now.Sub(t.last)
	t.last = now
	var mem int64
	var atWork float64
	t.atWork, t.mem = nil, nil
	for _, g := range gpus {
		reading, ok := readings[g.ID()]
		mem += reading.Mem
		if ok {
			t.mem = &mem
		}
		if ok && reading.Percent >= 0 {
			atWork += float64(reading.Percent) / 100
			t.atWork = &atWork
			t.used.Measured += elapsed
			t.used.Busy += elapsed * time.Duration(reading.Percent) / 100
		}
	}
	t.used.Mem = max(t.used.Mem, mem)
	if t.used != before {
		m.store(run, t.used)
	}
}

func (m *Meter) store(run string, used job.GPUUsage) {
	text, _ := json.Marshal(used) // numbers cannot fail
	path := filepath.Join(m.Dir, run)
	_ = os.MkdirAll(m.Dir, 0o700) // the write reports it
	err := os.WriteFile(path+".new", text, 0o600)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		m.Monitor.Log.Warn().Err(err).Msg("cannot record a job's use of GPUs")
	}
}
