package supervisor

import (
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
	"github.com/torsion-hpc/torsion/runtime/node/internal/privatetmp"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// surroundings is what the site's settings give the owner's processes.
type surroundings struct {
	ulimits process.Allowance
	mounts  *privatetmp.Namespace // nil: the host's
}

// makeSurroundings needs the job's output, where it tells of settings that this host cannot honour.
func (a *attempt) makeSurroundings() error {
	var refusals []error
	a.surroundings.ulimits, refusals = process.Allow(a.Ulimits)
	for _, err := range refusals {
		a.Shortfalls = append(a.Shortfalls, err.Error())
	}
	for _, text := range a.Shortfalls {
		if a.Lost == nil { // or else it has been said
			a.note("%s", text)
			a.output.AddLine(a.Wording.Notice(text))
		}
	}
	if len(a.PrivateTmp.Folders) == 0 {
		return nil
	}
	a.Folder.Sync() // after a power cut, only the order says what there is to remove
	for _, f := range a.PrivateTmp.Folders {
		if err := f.Make(a.User); err != nil {
			return fmt.Errorf("make the job's own %s: %w", f.Place, err)
		}
	}
	err := a.mountPrivateTmp()
	if err == nil {
		return nil
	}
	err = fmt.Errorf("mount the job's own /tmp on %s: %w", a.Share.Node, err)
	// The owner's paths can be the cause, so this does not count against the node.
	a.decide(job.Postponed, job.ExitNotStarted, "%v", err)
	return err
}

func (a *attempt) mountPrivateTmp() error {
	layout, owner := a.PrivateTmp, a.User
	err, done := capture.ErrNoAnswer, false
	go func() {
		mounts, result := layout.Open(owner)
		a.loop.Call(func() {
			a.surroundings.mounts = mounts
			err, done = result, true
		})
	}()
	a.loop.Await(transfer.Stall, func() bool { return done || a.verdict != nil && a.Lost == nil })
	return err
}

func (a *attempt) removeSurroundings() error {
	a.surroundings.mounts.Close()
	return errors.Join(a.surroundings.ulimits.Release(), a.PrivateTmp.Remove(false))
}
