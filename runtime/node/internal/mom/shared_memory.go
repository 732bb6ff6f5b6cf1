package mom

import (
	"context"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/sharedmem"
)

// memoryHolders is the runs that have been promised memory, and where their cgroups are.
func (m *mom) memoryHolders() (cgroup.Tree, []sharedmem.Job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var jobs []sharedmem.Job
	for r := range m.limited {
		if r.progress.Stage < job.Exited {
			jobs = append(jobs, sharedmem.Job{Name: r.folder.Name(), Limit: r.order.Share().Mem})
		}
	}
	return m.host.tree, jobs
}

// noteLimit needs the mom's lock.
func (m *mom) noteLimit(r *run) {
	if r.order != nil && r.order.Share().Mem > 0 {
		m.limited[r] = true
	}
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
	if r.order.Share().Mem == 0 || !m.sharedMem.Read(m.memoryHolders()).Overdrawn() {
		return nil
	}
	return &job.Result{Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Unhealthy: true,
		Message: "files in a tmpfs, or other shared memory, have taken the job's memory on " + m.Name}
}

// announcePromises has the jobs without a memory limit look at the node at once when the room for their shared
// memory has shrunk. Their supervisors would notice within a second, which is enough where there is much room.
func (m *mom) announcePromises(ctx context.Context) {
	const between = 20 * time.Millisecond // so that a burst of starts is told once
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.memPromised:
		}
		if m.sharedMem.Read(m.memoryHolders()).Tight() {
			m.tellUnlimited(runfolder.Request{MemPromised: true})
		}
		time.Sleep(between)
	}
}

func (m *mom) tellUnlimited(request runfolder.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.runs {
		// The queue's room is for requests that must not be dropped.
		if r.order != nil && r.order.Share().Mem == 0 && r.progress.Stage < job.Exited && len(r.requests) == 0 {
			r.tell(request)
		}
	}
}
