package lookback

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func parse(t *testing.T, text string) (l resource.List) {
	for item := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(item, "=")
		if err := l.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

// The like jobs kept 2 processors busy for 50 minutes, in 3gb.
func TestASmallerRequestKeepsItsForm(t *testing.T) {
	const peak = 3 << 30
	for asked, want := range map[string]string{
		"ncpus=16,mem=64gb,walltime=24:00:00":         "ncpus=2,mem=4gb,walltime=1:15:00",
		"nodes=1:ppn=8:fast,mem=5gb,walltime=1:30:00": "nodes=1:ppn=2:fast,mem=5gb,walltime=1:30:00",
		"procs=3": "procs=3,walltime=1:15:00",
		"select=1:ncpus=8:mpiprocs=8:mem=32gb,walltime=1:00:00": "select=1:ncpus=2:mpiprocs=2:mem=4gb,walltime=1:00:00",
		"select=2:ncpus=8:mem=32gb,walltime=1:00:00":            "select=2:ncpus=8:mem=1920mb,walltime=1:00:00",
		"nodes=1:ppn=8,pmem=1gb,walltime=1:00:00":               "nodes=1:ppn=8,pmem=512mb,walltime=1:00:00",
		"nodes=1:ppn=8,pmem=8gb,walltime=1:00:00":               "nodes=1:ppn=2,pmem=1920mb,walltime=1:00:00",
		"nodes=1:ppn=8+n7,walltime=1:00:00":                     "nodes=1:ppn=8+n7,walltime=1:00:00",
	} {
		got := withWalltime(withMem(withProcs(parse(t, asked), 2, peak), peak), 75*time.Minute)
		if got != parse(t, want) {
			t.Errorf("%s became %+v, not %s", asked, got, want)
		}
	}
}

func TestTheFullestNodeAndAKillDecideTheMemory(t *testing.T) {
	part := func(used int64) job.Part {
		return job.Part{Share: job.Share{Slots: idset.Of(0), Mem: 8 << 30}, Usage: job.Usage{Wall: time.Minute, Mem: used}}
	}
	j := &job.Job{Phase: job.Complete, Exit: &job.Exit{}, Attempt: &job.Attempt{Parts: []job.Part{part(3 << 30), part(1 << 20)}}}
	var d demand
	d.add(new(history.RowOf(j)))
	if d.mem != 6<<30 {
		t.Errorf("two nodes, one with 3gb, need %d", d.mem)
	}
	j.Exit = new(job.ExitOverMemory.Exit())
	d.add(new(history.RowOf(j)))
	if d.mem != 16<<30 || d.succeeded != 1 {
		t.Errorf("after a kill at 16gb: %+v", d)
	}
}

func TestUseIsInPercentOfWhatWasHeld(t *testing.T) {
	used := job.Usage{CPU: time.Hour, Wall: time.Hour, Mem: 1 << 30, GPU: job.GPUUsage{Busy: 48 * time.Minute, Measured: 2 * time.Hour, Mem: 3 << 29}}
	part := job.Part{Share: job.Share{Slots: idset.Range(0, 3), GPUs: idset.Of(0, 1), Mem: 10 << 30}, Usage: used}
	r := history.RowOf(&job.Job{Options: job.Options{Resources: resource.List{Walltime: 7200}}, Attempt: &job.Attempt{Parts: []job.Part{part}}})
	for got, want := range map[string]string{
		processors(&r): "25% of 4 processors (01:00:00 of processor time)",
		memory(&r):     "10% of 10gb (1gb at the peak)",
		gpus(&r):       "40% of 2 GPUs (1.5gb of their memory at the peak)",
		walltime(&r):   "50% of 02:00:00 (01:00:00)",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
