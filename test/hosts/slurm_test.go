//go:build hosts

package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestSlurmClients(t *testing.T) {
	t.Parallel()
	for _, client := range []struct {
		folder string
		conda  bool
		want   []string
	}{
		{"snakemake-slurm", false, []string{
			"total: 3", "SLURM status is: 'FAILED'", "states: COMPLETED COMPLETED COMPLETED FAILED CANCELLED",
		}},
		{"submitit", true, []string{
			"executor: slurm", "squares: [1, 4, 9]", "ranks: [0, 1]", "error reported: True", "cancelled job is done: True",
		}},
		{"parsl", true, []string{
			"squares: [(4, True), (9, True)]", "exit code: 3", "block: CANCELLED", "jobs: COMPLETED FAILED",
		}},
		{"dask", true, []string{
			"squares: [1, 4, 9]", "error: ValueError", "workers' jobs: ['0', '1']", "dask-worker-1.err", "held job: CANCELLED",
		}},
		{"ondemand", false, []string{
			"50 fields: 0 sys/dashboard/jupyter PD 10:00 batch 2", "greeting: hello", "held: JobHeld", "cluster: 1/1/0/2/2/2/0/4",
			"node: n2 (null) idle", "<2|n1|(null)", "PartitionName=batch AllowAccounts=ALL TotalCPUs=4", "\nchem|",
			"history: 17 0 sys/dashboard/jupyter 2 00:10:00 CANCELLED by 0", "Invalid job id specified",
		}},
	} {
		t.Run(client.folder, func(t *testing.T) {
			t.Parallel()
			// If this machine has a real Slurm, a command of it that is reached by mistake fails at once.
			env := []string{"SLURM_CONF=/dev/null"}
			if client.conda {
				env = append(env, "PATH="+condaFolder(t)+"/bin:"+os.Getenv("PATH"))
			}
			result{t: t, command: client.folder, Stdout: runClient(t, client.folder, "run.sh", env...)}.Says(client.want...)
		})
	}
}

// TestSameAnswersAsSlurm runs one session on Debian's Slurm and on Torsion.
func TestSameAnswersAsSlurm(t *testing.T) {
	t.Parallel()
	programs := os.Getenv("TESTBED_SLURM")
	if programs == "" {
		t.Skip("needs the Slurm that test/hosts/run unpacks")
	}
	theirs := slurmSession(t, "unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child", "./with-slurm", programs)
	ours := slurmSession(t, filepath.Join(binDir, "torsion"), "local", "--")
	if len(ours) != len(theirs) {
		t.Fatalf("Slurm answered %d command lines, and Torsion %d", len(theirs), len(ours))
	}
	for i := range theirs {
		if ours[i] != theirs[i] {
			t.Errorf("\n--- Slurm\n$ %s\n--- Torsion\n$ %s", theirs[i], ours[i])
		}
	}
	t.Logf("compared %d command lines", len(theirs))
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	// timeUsed is the column of squeue's tables that follows a running job's state.
	timeUsed = regexp.MustCompile(`( R| RUNNING)( +)\d:\d\d`)
)

// slurmSession runs session.sh under a command that provides a cluster. It returns each command line with its
// answer, less the times and the folder.
func slurmSession(t *testing.T, cluster ...string) []string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/slurm")); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(cluster[0], append(cluster[1:], "bash", "session.sh")...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "TORSION_JOB_HOME="+t.TempDir(), "SLURM_CONF=/dev/null", "LC_ALL=C")
	text := "\n" + capture(t, cluster[0], cmd).OK()
	text = strings.ReplaceAll(text, dir, "FOLDER")
	text = timestamp.ReplaceAllString(text, "YYYY-MM-DDThh:mm:ss")
	text = timeUsed.ReplaceAllString(text, "${1}${2}m:ss")
	return strings.Split(text, "\n$ ")[1:]
}
