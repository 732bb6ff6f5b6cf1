package provision

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestUndeliveredOutputIsMovedAside(t *testing.T) {
	state, folder := t.TempDir(), filepath.Join(t.TempDir(), "undelivered")
	run := func(want string) {
		t.Helper()
		if got, err := exec.Command("sh", "-ec", undeliveredScript, "sh", state, folder).CombinedOutput(); err != nil || string(got) != want {
			t.Fatalf("printed %q (%v), want %q", got, err, want)
		}
	}
	spool := func(name, text string) {
		t.Helper()
		path := filepath.Join(state, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	spool("runs/7.1.ab/stdout", "")
	spool("runs/7.1.ab/script", "secret")
	run("0\n")
	if _, err := os.Stat(folder); err == nil {
		t.Error("a host without such output gets a folder for it")
	}

	spool("runs/7.1.ab/stderr", "killed")
	spool("kept/5-2.1.ab/stdout", "result")
	run("2\n")
	spool("kept/5-2.1.ab/stdout", "namesake")
	run("3\n")
	for name, want := range map[string]string{"7.1.ab.stderr": "killed", "5-2.1.ab.stdout.~1~": "result", "5-2.1.ab.stdout": "namesake"} {
		if got, err := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("%s has %q (%v), want %q", name, got, err, want)
		}
	}
}
