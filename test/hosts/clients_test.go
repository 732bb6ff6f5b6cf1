//go:build hosts

package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// runClient runs a script of a folder of testdata/clients in a local cluster on this machine, and returns what it printed.
func runClient(t *testing.T, name, script string, env ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "clients", name))); err != nil {
		t.Fatal(err)
	}
	config := `package cluster
		server: {name: "lab", defaultQueue: "batch"}
		nodes: "n[1-2]": {np: 2, mem: "8gb"}
		queues: batch: {}`
	if err := os.WriteFile(filepath.Join(dir, "cluster.cue"), []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(filepath.Join(binDir, "torsion"), "local", "--", "timeout", "600", "sh", "-e", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TORSION_JOB_HOME="+t.TempDir())
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestWorkflowClients(t *testing.T) {
	for name, want := range map[string][]string{
		"snakemake":  {"total: 3", "jobs that succeeded: 3", "the failing rule failed"},
		"batchtools": {"squares: 1 4 9", "array: 2 3 4", "running: 1", "left after killJobs: 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := runClient(t, name, "run.sh")
			for _, text := range want {
				if !strings.Contains(out, text) {
					t.Errorf("no %q in:\n%s", text, out)
				}
			}
		})
	}
}
