package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/config"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
)

func TestTheConfigurationFolderIsClosedToOthers(t *testing.T) {
	r := headtest.New(t, headtest.Spec())
	r.Stop()
	folder := filepath.Join(r.Dir, "config")
	headtest.Must(t, os.Mkdir(folder, 0o755))
	headtest.Must(t, os.Chmod(folder, 0o755))
	headtest.Must(t, r.Start(headtest.Spec()))
	headtest.Must(t, config.WriteFolder(filepath.Join(r.Dir, "new"), map[string][]byte{"a.cue": nil}))
	for _, name := range []string{"config", "new", "new/a.cue"} {
		info, err := os.Stat(filepath.Join(r.Dir, name))
		headtest.Must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
