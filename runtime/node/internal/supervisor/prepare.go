package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// prepare makes the job's files and cgroup, or else reaches a verdict.
func (a *attempt) prepare() {
	for _, step := range []func() error{a.writeFiles, a.makeTmpDir, a.makeCgroup, a.openOutput, a.openDisplay, a.makeSurroundings} {
		err := step()
		if errors.Is(err, syscall.EDQUOT) {
			a.turnAway(job.LacksOther, "%v", err)
		} else if err != nil {
			a.decide(job.NodeFault, job.ExitNotStarted, "%v", err)
		}
		if a.verdict != nil {
			return
		}
	}
}

func (a *attempt) writeFiles() error {
	// These two stay root's, because root's hooks believe them.
	err := a.Folder.Write(runfolder.NodeFile, a.Nodes, 0o644)
	if len(a.GPUs) > 0 {
		err = cmp.Or(err, a.Folder.Write(runfolder.GPUFile, a.GPUs, 0o644))
	}
	a.Nodes = nil
	a.GPUs = nil
	if err != nil || a.Rank > 0 || a.Interactive {
		return err
	}
	err = a.Folder.Write(runfolder.Script, a.Script, 0o700)
	a.Script = nil
	return cmp.Or(err, a.give(a.Folder.File(runfolder.Script)))
}

// give makes the user the owner of a path.
func (a *attempt) give(path string) error {
	if os.Getuid() != 0 {
		return nil
	}
	return os.Lchown(path, int(a.User.UID), int(a.User.GID))
}

func (a *attempt) makeTmpDir() error {
	if a.StagesInTmpDir {
		return nil
	}
	if err := a.reserve.MakeTmpDir(a.TmpDir); err != nil {
		return fmt.Errorf("make the job's TMPDIR: %w", err)
	}
	a.madeTmp = true
	return errors.Join(a.give(a.TmpDir), unix.Lstat(a.TmpDir, &a.tmpAsMade))
}

func (a *attempt) makeCgroup() error {
	if a.Cgroups.Base.IsZero() {
		return nil
	}
	limits := cgroup.Limits{CPUs: a.cpus(), Deny: a.Deny}
	if a.Cgroups.Memory {
		limits.Mem = a.Share.Mem
	}
	group, err := a.Cgroups.Create(a.Folder.Name(), limits)
	if err != nil {
		return err
	}
	a.processes.group = group
	if limits.Mem > 0 {
		a.watchMemory()
	}
	return nil
}

// confinement is that of the script, the terminal's shell, the tasks and the hooks that run as the owner.
func (a *attempt) confinement() *process.Confinement {
	return &process.Confinement{
		User:        a.User,
		Umask:       a.Umask,
		Limits:      process.Limits{FileSize: a.FileSize.Bytes(), AddressSpace: a.PVMem.Bytes(), CPUTime: a.PCPUTime.Std(), Nice: a.Nice, Site: a.surroundings.ulimits},
		Mounts:      a.surroundings.mounts,
		Cgroup:      a.processes.group,
		FirstToKill: a.Share.Mem == 0, // it was promised no memory, and others were
	}
}

// cpus is the processors of the part's slots, or nil if it may use any.
func (a *attempt) cpus() (cpus []int) {
	for slot := range a.Share.Slots.All() {
		if slot >= len(a.Cores) {
			return nil
		}
		cpus = append(cpus, a.Cores[slot])
	}
	return cpus
}

// asUser runs work that touches the user's files, which may hang, while the attempt stays in control.
func (a *attempt) asUser(work func() error) error {
	err, done := capture.ErrNoAnswer, false
	go func() {
		result := a.User.Do(work)
		a.loop.Call(func() { err, done = result, true })
	}()
	a.loop.Await(transfer.Stall, func() bool { return done || a.verdict != nil })
	return err
}
