package reconcile

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestTheCommitOfTheFiles(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	top := t.TempDir()
	dir := filepath.Join(top, "lab one")
	shell := func(script string) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = top
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top, "EMAIL=a@example.org", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	files := spec.Files{"a.cue": []byte("a\n"), "b.cue": []byte("b\n")}
	shell(`mkdir "lab one"; echo b >shared; cd "lab one"; echo a >a.cue; ln -s ../shared b.cue; touch schema.cue README; cd ..; git init -q`)
	if _, err := gitCommit(t.Context(), dir, files); err == nil {
		t.Error("there is no warning before the first commit")
	}
	shell(`git add shared; git commit -qm other`)
	if commit, err := gitCommit(t.Context(), dir, files); commit != nil || err != nil {
		t.Errorf("for files that the repository lacks: %v, %v", commit, err)
	}
	shell(`git add .; git commit -qm Subject -m Body; echo more >"lab one/README"; echo '*.key' >.gitignore`)
	for name, c := range map[string]struct {
		files spec.Files
		dirty bool
	}{
		"the same":      {files, false},
		"DOS line ends": {spec.Files{"a.cue": []byte("a\r\n"), "b.cue": []byte("b\r\n")}, false},
		"edited":        {spec.Files{"a.cue": []byte("a\n"), "b.cue": []byte("c\n")}, true},
		"deleted":       {spec.Files{"a.cue": []byte("a\n")}, true},
		"added":         {spec.Files{"a.cue": []byte("a\n"), "b.cue": []byte("b\n"), "c.cue": nil}, true},
	} {
		commit, err := gitCommit(t.Context(), dir, c.files)
		if err != nil || commit == nil || commit.Dirty != c.dirty || commit.Message != "Subject\n\nBody" {
			t.Errorf("%s: %+v, %v", name, commit, err)
		}
	}
	for file, want := range map[string]bool{top + "/shared": true, dir + "/new": true, dir + "/x.key": false, t.TempDir() + "/token": false} {
		if wouldBeCommitted(t.Context(), dir, file) != want {
			t.Errorf("%s would be committed: %t", file, !want)
		}
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := gitCommit(t.Context(), dir, files); err == nil {
		t.Error("there is no warning without git")
	}
}
