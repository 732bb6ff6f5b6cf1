package mom

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func TestTmpDirOfUnlikeNodesIsALink(t *testing.T) {
	m := newMom(Options{State: t.TempDir()})
	if err := os.Mkdir(m.path(tmpDir), 0o755); err != nil {
		t.Fatal(err)
	}
	o := &runfolder.Order{TmpDir: t.TempDir()}
	o.Job = &job.Job{Attempt: &job.Attempt{Parts: []job.Part{{}}}}
	if link := m.tmpLinkOf(o); link != "" {
		t.Errorf("a job on like nodes has the link %s", link)
	}
	o.TmpDirsDiffer = true
	o.TmpLink = m.tmpLinkOf(o)
	for range 2 { // the second is a start that is sent again
		if err := makeTmpLink(o); err != nil {
			t.Fatal(err)
		}
	}
	seen := o.Environment()["TMPDIR"]
	if target, _ := os.Readlink(seen); filepath.Dir(seen) != m.path(tmpDir) || target != o.TmpDir {
		t.Errorf("TMPDIR is %s, which leads to %q", seen, target)
	}
	if staged := o.Expand("$TMPDIR/in", "/"); staged != o.TmpDir+"/in" {
		t.Errorf("files are staged to %s", staged)
	}
	removeTmpLink(o)
	if _, err := os.Lstat(seen); err == nil {
		t.Error("the link outlives the job")
	}
}
