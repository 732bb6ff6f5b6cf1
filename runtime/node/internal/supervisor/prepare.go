package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// prepare makes the job's files and cgroup, or else reaches a verdict.
func (a *attempt) prepare() {
	for _, step := range []func() error{a.writeFiles, a.makeTmpDir, a.confine, a.openOutput} {
		if err := step(); err != nil {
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
	if a.Nodes, a.GPUs = nil, nil; err != nil || a.Rank > 0 || a.Interactive {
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
	if err := os.Mkdir(a.TmpDir, 0o700); err != nil {
		return fmt.Errorf("make the job's TMPDIR: %w", err)
	}
	a.madeTmp = true
	return a.give(a.TmpDir)
}

func (a *attempt) confine() (err error) {
	if a.Cgroups.Base.IsZero() {
		return nil
	}
	a.limits = cgroup.Limits{CPUs: a.cpus(), Deny: a.Deny}
	if a.Cgroups.Memory {
		a.limits.Mem = a.Share.Mem
	}
	a.group, err = a.Cgroups.Reuse(a.spare, a.Folder.Name(), a.limits)
	if a.spare = (cgroup.Spare{}); err == nil && a.limits.Mem > 0 {
		a.watchMemory()
	}
	return err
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

var errNoAnswer = errors.New("the file system does not answer")

// asUser runs work that touches the user's files, which may hang, while the attempt stays in control.
func (a *attempt) asUser(work func() error) error {
	err, done := errNoAnswer, false
	go func() {
		result := a.User.Do(work)
		a.call(func() { err, done = result, true })
	}()
	a.await(transfer.Stall, func() bool { return done || a.verdict != nil })
	return err
}

// blame ends an attempt that cannot use one of the user's paths.
func (a *attempt) blame(err error) {
	if errors.Is(err, errNoAnswer) || errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.EIO) {
		a.decide(job.NodeFault, job.ExitNotStarted, "%v", err)
	}
	a.decide(job.Rejected, job.ExitStartFailed, "%v", err)
}

// cleanUp removes all but the run folder, and a cgroup that is kept as a spare.
func (a *attempt) cleanUp() {
	a.closeStreams()
	a.closeOutput()
	a.alarm.Close()
	if spare, ok := a.group.Keep(a.limits); ok && a.short() && a.childless {
		a.spare, a.group = spare, cgroup.Group{}
	}
	// The kernel can take a moment to let go of a process that has ended.
	err := a.group.Remove()
	for pause := time.Millisecond; err != nil && pause < time.Second; pause *= 2 {
		a.await(pause, func() bool { return false })
		err = a.group.Remove()
	}
	if a.madeTmp {
		err = errors.Join(err, runfolder.RemoveTree(a.TmpDir))
	}
	if err != nil {
		a.note("cannot clean up: %v", err)
	}
	a.reap()
}
