package mom

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// tmpLinkOf is the name that TMPDIR has on all nodes of a job whose nodes differ in tmpDir, or "" for any other job.
// MPICH gives every rank the first node's variables, so one name must lead to each node's own folder.
func (m *mom) tmpLinkOf(o *runfolder.Order) string {
	if !o.TmpDirsDiffer || m.TmpDirInState {
		return ""
	}
	return filepath.Join(m.path(tmpDir), filepath.Base(o.TmpDir))
}

func makeTmpLink(o *runfolder.Order) error {
	if o.TmpLink == "" {
		return nil
	}
	err := os.Symlink(o.TmpDir, o.TmpLink)
	if errors.Is(err, fs.ErrExist) { // from a mom that died before the attempt was claimed
		return nil
	}
	return err
}

// removeTmpLink takes an order that may be nil.
func removeTmpLink(o *runfolder.Order) {
	if o != nil && o.TmpLink != "" {
		_ = os.Remove(o.TmpLink) // a start that failed early has made none
	}
}
