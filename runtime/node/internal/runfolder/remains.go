package runfolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
)

// Sweep ends whatever a dead supervisor left running, and returns when it is gone.
func (f Folder) Sweep() {
	o, err := f.Order()
	if err != nil { // a power cut took the order, and the processes too
		return
	}
	group := o.Cgroups.Group(f.Name())
	for pause := time.Millisecond; f.killRemains(group); pause = min(2*pause, time.Second) {
		time.Sleep(pause)
	}
	if !o.StagesInTmpDir {
		_ = RemoveTree(o.TmpDir) // nobody is left to tell
	}
}

// killRemains reports whether there were any.
func (f Folder) killRemains(group cgroup.Group) bool {
	if !group.IsZero() {
		group.Kill()
		return group.Remove() != nil && len(group.PIDs()) > 0
	}
	pids := proc.Marked("PBS_NODEFILE=" + f.File(NodeFile))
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
