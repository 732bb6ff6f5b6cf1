package request

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
)

func TestEarlierOutputIsFoundUnderTheNameThatTheNodeWillUse(t *testing.T) {
	for _, c := range []struct {
		path    string
		indices idset.Set
		file    string
	}{
		{"out", idset.Set{}, "out"},
		{"$PBS_JOBNAME.log", idset.Set{}, "fit.log"},
		{"out", idset.Range(1, 1000), "out-1000"},
		{"^array_index^.out", idset.Range(1, 3), "2.out"},
		{"${PBS_ARRAYID}.out", idset.Range(1, 3), "2.out-2"},
	} {
		r := New(api.Identity{}, time.Now())
		r.Name = "fit"
		r.WorkDir = t.TempDir()
		r.Indices = c.indices
		r.Stdout.Path = filepath.Join(r.WorkDir, c.path)
		if err := os.WriteFile(filepath.Join(r.WorkDir, c.file), []byte("text"), 0o600); err != nil {
			t.Fatal(err)
		}
		r.NoteEarlierOutput()
		if len(r.EarlierOutput) != 1 || r.EarlierOutput[0].Size != 4 {
			t.Errorf("-o %s beside %s notes %+v", c.path, c.file, r.EarlierOutput)
		}
	}
}
