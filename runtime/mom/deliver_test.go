package mom

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A mom that dies before it has recorded a delivery leaves the next one to repeat it.
func TestRepeatedDeliveryAddsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		stderr string
		add    bool
		want   string
	}{
		"first run":           {"err", false, "out\n"},
		"rerun":               {"err", true, "earlier\nout\n"},
		"first run, one file": {"./out", false, "out\nerr\n"},
		"rerun, one file":     {"./out", true, "earlier\nout\nerr\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, check := t.TempDir(), (&rig{T: t}).check
			j := &job.Job{WorkDir: dir, Attempt: &job.Attempt{Number: 2, Parts: make([]job.Part, 1)}}
			j.Stdout, j.Stderr = job.Path{Host: "n1", Path: dir + "/out"}, job.Path{Host: "n1", Path: dir + "/" + c.stderr}
			o := &runfolder.Order{Start: link.Start{Job: j}, Folder: runfolder.Folder(t.TempDir())}
			check(os.WriteFile(o.Folder.File(runfolder.Stdout), []byte("out\n"), 0o600))
			check(os.WriteFile(o.Folder.File(runfolder.Stderr), []byte("err\n"), 0o600))
			check(os.WriteFile(j.Stdout.Path, []byte("earlier\n"), 0o600))
			m := &mom{Options: Options{Name: "n1"}, config: &link.Config{}}
			for try := range 3 {
				p := m.deliver(&run{order: o, folder: o.Folder, unwanted: t.Context()}, link.Progress{HasFiles: true},
					link.Deliver{Stdout: j.Stdout, Stderr: j.Stderr, Append: c.add})
				if got := string(must(os.ReadFile(filepath.Join(dir, "out")))); got != c.want || p.Undelivered != "" {
					t.Fatalf("try %d left %q, want %q (undelivered: %q)", try, got, c.want, p.Undelivered)
				}
			}
		})
	}
}
