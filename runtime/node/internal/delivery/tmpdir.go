package delivery

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// makeTmpDir takes the job's TMPDIR over from the supervisor if files are staged in or out there,
// since that happens before the supervisor would make it, and after it would remove it.
func makeTmpDir(o *runfolder.Order) error {
	inside := func(s job.Staging) bool { return strings.HasPrefix(filepath.Clean(nodePath(o, s))+"/", o.TmpDir+"/") }
	if !slices.ContainsFunc(slices.Concat(o.Job.StageIn, o.Job.StageOut), inside) {
		return nil
	}
	err := os.Mkdir(o.TmpDir, 0o700)
	if info, statErr := os.Lstat(o.TmpDir); statErr == nil && info.IsDir() && info.Sys().(*syscall.Stat_t).Uid == o.User.UID {
		err = nil // a mom that died during stage-in has made it
	}
	if err != nil {
		return err
	}
	o.StagesInTmpDir = true
	if os.Getuid() != 0 {
		return nil
	}
	return os.Lchown(o.TmpDir, int(o.User.UID), int(o.User.GID))
}

// makePrivateTmp does the same for the job's own /tmp and /dev/shm.
func makePrivateTmp(o *runfolder.Order) error {
	for _, s := range slices.Concat(o.Job.StageIn, o.Job.StageOut) {
		_, folder := o.PrivateTmp.Locate(jobPath(o, s))
		if folder == nil || folder.Staged {
			continue
		}
		folder.Staged = true
		if err := folder.Make(o.User); err != nil {
			return err
		}
	}
	return nil
}

// RemoveTmpDir removes what makeTmpDir and makePrivateTmp made. The order may be nil.
func (s *Service) RemoveTmpDir(o *runfolder.Order) {
	if o == nil {
		return
	}
	if err := o.PrivateTmp.Remove(true); err != nil {
		s.Log.Warn().Err(err).Stringer("job", o.Job.ID).Msg("cannot remove the job's own /tmp")
	}
	if !o.StagesInTmpDir {
		return
	}
	if err := runfolder.RemoveTree(o.TmpDir); err != nil {
		s.Log.Warn().Err(err).Stringer("job", o.Job.ID).Msg("cannot remove the job's TMPDIR")
	}
}
