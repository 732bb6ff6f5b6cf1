package state

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// checkOwnersRights is for a change to another's job. Whoever chooses its programs or its
// files acts with its owner's rights, so that takes one who may submit for the owner.
func checkOwnersRights(c access.Caller, j *job.Job, change *job.Options) error {
	programs := change.Prologue != "" || change.Epilogue != "" || change.Shell != ""
	streams := change.Stdout.Path != "" || change.Stderr.Path != "" || change.Launch.Stdin != ""
	staged := len(change.StageIn) > 0 || len(change.StageOut) > 0
	if !programs && !streams && !staged {
		return nil
	}
	if j.Owner == "root" {
		return refusal.Errorf(refusal.Unauthorized, "operation not permitted: only root may change the programs or files of root's job")
	}
	return c.Require(access.Manager, "change the programs or files of another user's job")
}
