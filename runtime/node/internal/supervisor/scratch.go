package supervisor

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/diskroom"
	"github.com/torsion-hpc/torsion/runtime/node/internal/privatetmp"
)

// watchScratch comes before the job can write to its TMPDIR or its private /tmp.
func (a *attempt) watchScratch() {
	folders := []string{a.TmpDir}
	for _, f := range a.PrivateTmp.Folders {
		folders = append(folders, f.Holder)
	}
	pids := func() (list []int) {
		for _, p := range a.processes.sample() {
			list = append(list, p.PID)
		}
		return list
	}
	a.limits.scratch = diskroom.NewScratch(string(a.Folder), pids, folders...)
}

// checkScratch ends a job whose temporary files leave no room for other jobs' output.
func (a *attempt) checkScratch() {
	size := a.limits.scratch.Filling()
	if size > 0 {
		a.limits.filledDisk = true
		a.overLimit(job.ExitOverFileSize, "its temporary files of %d kb have filled the disk of the spool on %s", size>>10, a.Share.Node)
	}
}

// dropScratch removes the largest of such files as soon as the job's processes are gone, since output waits only a moment for room.
// Files for stage-out stay, and so do those that the epilogues of a job which was not ended for them may want.
func (a *attempt) dropScratch() {
	staged := a.StagesInTmpDir || slices.ContainsFunc(a.PrivateTmp.Folders, func(f privatetmp.Folder) bool { return f.Staged })
	if staged {
		return
	}
	if a.limits.filledDisk || len(a.Epilogues) == 0 && a.limits.scratch.Filling() > 0 {
		_ = a.User.Do(func() error { // or else cleanUp does
			a.limits.scratch.MakeRoom()
			return nil
		})
	}
}
