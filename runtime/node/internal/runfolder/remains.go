package runfolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// Sweep ends whatever a dead supervisor left running, and returns when it is gone.
func (f Folder) Sweep() {
	o, err := f.Order()
	if err != nil { // a power cut took the order, and the processes too
		return
	}
	f.EndRemains(o.Cgroups)
	_ = o.PrivateTmp.Remove(false) // nobody is left to tell
	if !o.StagesInTmpDir {
		_ = RemoveTree(o.TmpDir) // nobody is left to tell
	}
}

// Marked lists the processes whose environment shows them to be the attempt's, hooks included, and their descendants.
func (f Folder) Marked() []int { return proc.Marked(jobenv.Marker(f.File(NodeFile))) }

// EndRemains kills the job's processes that a dead supervisor left, and returns when they and their cgroup are gone.
func (f Folder) EndRemains(cgroups cgroup.Tree) {
	group := cgroups.Group(f.Name())
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for f.killRemains(group) {
		time.Sleep(pauses.NextBackOff())
	}
}

// killRemains reports whether there were any.
func (f Folder) killRemains(group cgroup.Group) bool {
	if !group.IsZero() {
		group.Kill()
		return group.Remove() != nil && len(group.PIDs()) > 0
	}
	pids := f.Marked()
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
	}
	return len(pids) > 0
}

// RemoveTree removes a job's folder, even if the job made parts of it read-only.
func RemoveTree(path string) error {
	if err := os.RemoveAll(path); err == nil || os.Getuid() == 0 {
		return err
	}
	_ = filepath.WalkDir(path, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(path)
}
