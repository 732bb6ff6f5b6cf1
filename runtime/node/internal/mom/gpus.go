package mom

import (
	"context"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/devices"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// gpuUseDir, in the state folder, has what running jobs have used of their GPUs.
const gpuUseDir = "gpu-use"

func (m *mom) configureGPUs(ctx context.Context, c *link.Config) {
	var declared devices.Declared
	if c.Node != nil {
		declared = devices.Declared{Count: c.Node.GPUs, Auto: c.AutoGPUs, Pattern: c.Mom.GPUDevice}
	}
	m.gpus.Configure(ctx, declared)
}

// awaitGPUs holds a session's first beat back for a while, so that a node with GPUs does not come up as down.
func (m *mom) awaitGPUs(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, m.settings().BeatEvery)
	defer cancel()
	m.gpus.Await(ctx)
}

// gpuReporter tells one session's server of the GPUs whenever they change.
type gpuReporter struct {
	monitor *devices.Monitor
	found   *devices.Inventory
	report  *link.GPUs
}

// complete adds them, and any fault of theirs, to a beat.
func (g *gpuReporter) complete(beat link.Beat) link.Beat {
	found, fault := g.monitor.State()
	if found != g.found && found != nil {
		g.found = found
		g.report = &link.GPUs{Found: found.Describe()}
	}
	beat.GPUs = g.report
	if fault != "" {
		beat.Unhealthy = strings.TrimSuffix(fault+"; "+beat.Unhealthy, "; ")
	}
	return beat
}

// holdGPUs returns the inventory that a starting run's indices refer to, or why it cannot start.
func (m *mom) holdGPUs(r *run) (*devices.Inventory, *job.Result) {
	indices := r.order.Share().GPUs
	found, err := m.gpus.Hold(r.stopping, r.folder.Name(), indices)
	if err != nil {
		return nil, &job.Result{Cause: job.NodeFault, Exit: job.ExitNotStarted.Exit(), Message: err.Error(), Unhealthy: true}
	}
	if !indices.IsZero() {
		m.gpuUse.Begin(r.folder.Name())
	}
	return found, nil
}

// fenceGPUs adds to an order what keeps the job to its own. found is nil on a node that declares none.
func fenceGPUs(o *runfolder.Order, found *devices.Inventory) {
	if found == nil {
		return
	}
	grant := found.Grant(o.Share().GPUs, o.Cgroups.Devices)
	o.Deny = grant.Deny
	o.GPUVariables = grant.Variables
	o.GPUIDs = found.IDs(o.Share().GPUs)
}

// adoptGPUs takes up those of a run that an earlier mom left.
func (m *mom) adoptGPUs(r *run) {
	if r.order == nil || r.order.Share().GPUs.IsZero() {
		return
	}
	ids := r.order.GPUIDs
	if ids == nil && !m.BelieveGPUs {
		ids = m.gpus.Host.FileIDs(r.order.Site.GPUDevice, r.order.Share().GPUs)
	}
	m.gpus.Adopt(r.folder.Name(), ids)
	m.gpuUse.Begin(r.folder.Name())
	r.progress.Usage.GPU = m.gpuUse.Used(r.folder.Name())
}

// trackGPUs adds their use to a run's progress, and releases them at its end.
func (m *mom) trackGPUs(r *run, p *link.Progress) {
	if r.order == nil || r.order.Share().GPUs.IsZero() {
		return
	}
	if p.Stage >= job.Exited {
		m.gpus.Release(r.folder.Name())
	}
	p.Usage.GPU = m.gpuUse.Used(r.folder.Name())
}
