package mom

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/devices"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// pinnedJob stands in for a job's supervisor and cgroup, so that a test can have more CPUs than its host.
type pinnedJob struct {
	order     *runfolder.Order
	slots     idset.Set // the server's
	cpus      idset.Set
	suspended bool
}

// obey does what every supervisor does with the slots of an order or an amendment.
func (j *pinnedJob) obey(slots idset.Set) {
	if !slots.IsZero() {
		j.cpus = idset.Set{}
		for slot := range slots.All() {
			j.cpus = j.cpus.Union(idset.Of(j.order.Cores[slot]))
		}
	}
}

// show writes the files of the job's cgroup.
func (j *pinnedJob) show(t *testing.T) {
	dir := j.order.Cgroups.Group(j.order.Folder.Name()).Unified
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	frozen := "0"
	if j.suspended {
		frozen = "1"
	}
	for name, text := range map[string]string{"cpuset.cpus": j.cpus.String(), "cgroup.freeze": frozen} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Jobs start, end, are suspended and resume, and the mom restarts. The first jobs are pinned as the first release did it.
func TestRunningJobsNeverShareACPU(t *testing.T) {
	const np = 12
	allowed := idset.Range(2, 7).Union(idset.Range(18, 23))
	node := &spec.Node{NP: np}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		tree := cgroup.Tree{Base: cgroup.Group{Unified: t.TempDir()}}
		var jobs []*pinnedJob
		var m *mom
		restart := func() {
			m = newMom(Options{})
			m.config = &link.Config{Node: node}
			for _, j := range jobs {
				j.show(t)
				r := m.add(j.order.Folder)
				r.order = j.order
				r.recoverPinning()
			}
		}
		amend := func(j *pinnedJob) {
			j.obey(m.repin(m.runs[j.order.Folder], link.Amend{Suspended: j.suspended, Share: job.Share{Slots: j.slots}}))
		}
		restart()
		free := idset.Range(0, np-1)
		for step := range 200 {
			action, released := random.IntN(10), step < 3
			if (action < 4 || released) && !free.IsZero() {
				j := &pinnedJob{slots: free.Lowest(1 + random.IntN(3))}
				j.order = &runfolder.Order{Folder: runfolder.Folder(fmt.Sprint("run", step)), Cgroups: tree, Cores: slices.Collect(allowed.All())}
				j.order.Job = &job.Job{Attempt: &job.Attempt{Parts: []job.Part{{Share: job.Share{Slots: j.slots}}}}}
				if !released {
					r := m.add(j.order.Folder)
					r.order = j.order
					m.pin(r, node, nil)
				}
				j.obey(j.slots)
				jobs = append(jobs, j)
				if released {
					restart()
				}
			} else if len(jobs) > 0 {
				i := random.IntN(len(jobs))
				j, before := jobs[i], jobs[i].cpus
				switch {
				case action < 6:
					m.runs[j.order.Folder].progress.Stage = job.Exited
					jobs = slices.Delete(jobs, i, i+1)
				case action == 6 && step%3 == 0:
					restart()
				case !j.suspended:
					j.suspended = action > 7
					amend(j)
					if j.cpus.String() != before.String() {
						t.Fatalf("seed %d, step %d: a job moved from %s to %s", seed, step, before, j.cpus)
					}
				case free.Len() >= j.slots.Len():
					j.suspended = false
					j.slots = free.Lowest(j.slots.Len())
					amend(j)
				}
			}
			free = idset.Range(0, np-1)
			idle := allowed
			for _, j := range jobs {
				if j.suspended {
					continue
				}
				if j.cpus.Len() != j.slots.Len() || !j.cpus.Minus(idle).IsZero() {
					t.Fatalf("seed %d, step %d: slots %s have the CPUs %s, but only %s are left", seed, step, j.slots, j.cpus, idle)
				}
				free = free.Minus(j.slots)
				idle = idle.Minus(j.cpus)
			}
		}
	}
}

func TestGPUsOfUnknownPlaceDrawNoJob(t *testing.T) {
	gpus := &devices.Inventory{GPUs: []devices.GPU{{NUMANode: 0}, {NUMANode: -1}, {NUMANode: 3}}}
	if got := numaNodesOf(gpus, idset.Of(1, 2)); !slices.Equal(got, []int{3}) {
		t.Errorf("got %v", got)
	}
}
