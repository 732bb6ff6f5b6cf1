package mom

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/devices"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// containment is what this host can do to confine jobs.
type containment struct {
	tree cgroup.Tree
	// home is the cgroup of the supervisors; without one they stay in the mom's.
	home cgroup.Group
	// why there is no tree
	why error
}

// probing lets one goroutine at a time use the probe's cgroup.
var probing sync.Mutex

func (m *mom) contain() (c containment, err error) {
	probing.Lock()
	defer probing.Unlock()
	var base cgroup.Group
	if m.JobsUnit == "" {
		base, c.why = cgroup.Of(os.Getpid())
	} else {
		idle, err := mainPID(m.JobsUnit)
		if err == nil {
			base, c.home, err = cgroup.Delegated(idle)
		}
		if err != nil {
			return c, fmt.Errorf("use the cgroup of %s: %w", m.JobsUnit, err)
		}
	}
	if c.why == nil {
		c.tree, c.why = cgroup.Probe(base, "torsion-"+strings.ToLower(fmt.Sprintf("%.6s", m.spool))+"-")
	}
	return c, nil
}

func mainPID(unit string) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, "systemctl", "show", "--property=MainPID", "--", unit).Output()
	if err != nil {
		return 0, fmt.Errorf("systemctl show: %w", err)
	}
	pid, _ := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(string(out)), "MainPID="))
	if pid == 0 {
		return 0, fmt.Errorf("%s is not running", unit)
	}
	return pid, nil
}

// placeSupervisor moves a new supervisor to where it outlives the mom. If the jobs'
// unit has been restarted, its cgroup is a new one, and is readied again.
func (m *mom) placeSupervisor(pid int) error {
	m.mu.Lock()
	home := m.host.home
	m.mu.Unlock()
	if home.Join(pid) == nil {
		return nil
	}
	host, err := m.contain()
	if err != nil {
		return err
	}
	m.mu.Lock()
	m.host = host
	m.mu.Unlock()
	return host.home.Join(pid)
}

// confine adds to an order what holds the job to its share.
func (m *mom) confine(o *runfolder.Order, node *spec.Node, gpus *devices.Inventory) {
	m.mu.Lock()
	o.Cgroups = m.host.tree
	m.mu.Unlock()
	o.Cores, o.Deny = nil, nil
	if node == nil {
		return
	}
	if o.Cgroups.Cpuset && !m.ShareCores && !o.Job.Exclusive {
		if cpus := o.Cgroups.CPUs(); int(node.NP) <= len(cpus) {
			o.Cores = cpus
		}
	}
	fenceGPUs(o, gpus)
}

// unenforced is for torsion status.
func (c containment) unenforced(shareCores bool) (list []string) {
	if c.tree.Base.IsZero() {
		return []string{fmt.Sprintf("no cgroups (%v): memory is polled, cores are not pinned and GPUs are not fenced", c.why)}
	}
	if !c.tree.Memory {
		list = append(list, "no memory controller: memory is polled")
	}
	if !c.tree.Cpuset && !shareCores {
		list = append(list, "no cpuset controller: cores are not pinned")
	}
	if !c.tree.Devices {
		list = append(list, "no device control: GPUs are not fenced")
	}
	return list
}
