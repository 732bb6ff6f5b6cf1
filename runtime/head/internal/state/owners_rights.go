package state

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var errRootByToken = refusal.Errorf(refusal.Unauthorized, "a token or session cannot choose what runs or is written as root: use the commands, or another user")

// barredFromRoot reports whether the caller may not choose what runs as root. The one exception is root's own credential
// where root may own jobs: it has then started a local cluster, whose port is on loopback.
func (s *State) barredFromRoot(c access.Caller) bool {
	startedIt := s.Site.RootIsOrdinary && c.UID == 0
	return c.Remote() && !startedIt
}

// checkNotAsRoot is for a change to what a job runs or writes.
func (s *State) checkNotAsRoot(c access.Caller, j *job.Job) error {
	if s.barredFromRoot(c) && (j.Owner == "root" || j.Owner == c.Name && c.UID == 0) {
		return errRootByToken
	}
	return nil
}

// checkOwnersRights is for a change to another's job. Whoever chooses its programs or its
// files acts with its owner's rights, so that takes one who may submit for the owner.
func checkOwnersRights(c access.Caller, j *job.Job, change *job.Options) error {
	programs := change.Prologue != "" || change.Epilogue != "" || change.Shell != ""
	streams := change.Stdout.Path != "" || change.Stderr.Path != "" || change.Launch.Stdin != ""
	staged := len(change.StageIn) > 0 || len(change.StageOut) > 0
	folder := change.InitDir != "" // it decides which ./a.out the script runs
	if !programs && !streams && !staged && !folder {
		return nil
	}
	if j.Owner == "root" {
		return refusal.Errorf(refusal.Unauthorized, "operation not permitted: only root may change the programs or files of root's job")
	}
	return c.Require(access.Manager, "change the programs or files of another user's job")
}
