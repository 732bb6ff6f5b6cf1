package runfolder

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torsion-hpc/torsion/runtime/node/internal/privatetmp"
)

// LayOutPrivateTmp decides on the job's own /tmp and /dev/shm, if the site asks for them. It needs the order's user.
func (o *Order) LayOutPrivateTmp() {
	if !o.Site.PrivateTmp {
		return
	}
	if err := privatetmp.Probe(); err != nil {
		o.Shortfalls = append(o.Shortfalls, fmt.Sprintf("mom.privateTmp is not in force: %v", err))
		return
	}
	// All but the first two are hidden only on a host where Torsion or a home is itself below /tmp.
	shared := []string{o.TmpDir, o.Job.StartDir(o.TmpDir), o.User.Home, o.Shell(), string(o.Folder), o.Bin, o.BashEnv}
	if o.Socket != "" {
		shared = append(shared, o.Socket, filepath.Dir(o.Socket))
	}
	if program, err := os.Executable(); err == nil {
		shared = append(shared, program, filepath.Dir(program)) // the commands are links to it
	}
	prologues, epilogues := o.hooks()
	for _, h := range append(prologues, epilogues...) {
		if h.AsUser {
			shared = append(shared, h.Path)
		}
	}
	// Elsewhere it is not looked at: the job may have no use for it, and its file system may hang.
	if privatetmp.Hides(o.Job.WorkDir) {
		if _, err := os.Lstat(o.Job.WorkDir); err == nil {
			shared = append(shared, o.Job.WorkDir)
		}
	}
	// The run folder tells apart the moms that share a host.
	name := fmt.Sprintf("%s.%.4x", filepath.Base(o.TmpDir), sha256.Sum256([]byte(o.Cookie+string(o.Folder))))
	o.PrivateTmp = privatetmp.NewLayout(filepath.Dir(o.TmpDir), name, shared)
}
