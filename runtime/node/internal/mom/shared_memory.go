package mom

import (
	"context"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/sharedmem"
)

// memoryHolders is the runs that have a share of the node, and where their cgroups are.
func (m *mom) memoryHolders() (cgroup.Tree, []sharedmem.Job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	jobs := make([]sharedmem.Job, 0, len(m.runs))
	for _, r := range m.runs {
		if r.order != nil && r.progress.Stage < job.Exited {
			jobs = append(jobs, sharedmem.Job{Name: r.folder.Name(), Limit: r.order.Share().Mem})
		}
	}
	return m.host.tree, jobs
}

// strandedMemory is for a beat.
func (m *mom) strandedMemory() link.Stranded {
	reading := m.sharedMem.Read(m.memoryHolders())
	if reading.Counted() == 0 {
		return link.Stranded{}
	}
	return link.Stranded{Bytes: reading.Counted(), Of: reading.Capacity}
}

// holdMemory refuses a job whose memory has been stranded since the server last heard.
func (m *mom) holdMemory(r *run) *job.Result {
	offer(m.runStarted, struct{}{})
	if r.order.Share().Mem == 0 || !m.sharedMem.Read(m.memoryHolders()).Overdrawn() {
		return nil
	}
	return &job.Result{Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Unhealthy: true,
		Message: "files in a tmpfs, or other shared memory, have taken the job's memory on " + m.Name}
}

// guardMemory keeps jobs that asked for no memory from stranding that of the others. It rests unless the node has both kinds.
func (m *mom) guardMemory(ctx context.Context) {
	var guard sharedmem.Guard
	for {
		var next <-chan time.Time
		tree, jobs := m.memoryHolders()
		limited := slices.ContainsFunc(jobs, func(j sharedmem.Job) bool { return j.Limit > 0 })
		unlimited := slices.ContainsFunc(jobs, func(j sharedmem.Job) bool { return j.Limit == 0 })
		if tree.Memory && limited && unlimited {
			reading := m.sharedMem.Read(tree, jobs)
			sharedBy := func(name string) int64 { return tree.Group(name).SharedMem() }
			m.endForSharedMemory(guard.Offenders(reading, jobs, sharedBy))
			next = time.After(reading.Pause())
		} else {
			guard = sharedmem.Guard{}
		}
		select {
		case <-ctx.Done():
			return
		case <-m.runStarted:
		case <-next:
		}
	}
}

func (m *mom) endForSharedMemory(names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.runs {
		if slices.Contains(names, r.folder.Name()) {
			r.tell(runfolder.Request{OverSharedMem: true})
		}
	}
}
