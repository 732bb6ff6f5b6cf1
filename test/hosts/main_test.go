//go:build hosts

// Package hosts tests Torsion on hosts with real systemd and sshd. See README.md.
package hosts

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var (
	// scratch holds everything that this run makes. Every user may enter it.
	scratch string
	// binDir is laid out as make build's.
	binDir string
	// testbed is the script that makes hosts.
	testbed string
)

// patience is how long a condition may take on a slow machine.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	err := prepare()
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "host tests:", err)
	}
	sharedHosts.down()
	sharedVM.down()
	if left, _ := filepath.Glob(scratch + "/bed-*"); left == nil {
		os.RemoveAll(scratch)
	}
	os.Exit(status)
}

func prepare() (err error) {
	if os.Geteuid() != 0 {
		return fmt.Errorf("they need root")
	}
	parent := cmp.Or(os.Getenv("TESTBED_DIR"), "/var/tmp")
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp(parent, "run-"); err != nil {
		return err
	}
	binDir = filepath.Join(scratch, "bin")
	packages, err := os.ReadFile("host-packages.txt")
	if err != nil {
		return err
	}
	if testbed, err = filepath.Abs("../testbed"); err != nil {
		return err
	}
	if output, err := exec.Command("make", "-C", "../..", "build", "BIN="+binDir).CombinedOutput(); err != nil {
		return fmt.Errorf("make build: %w\n%s", err, output)
	}
	return cmp.Or(os.Chmod(scratch, 0o755), os.Setenv("TESTBED_PACKAGES", string(packages)))
}

// condaFolder holds the programs of conda-packages.txt, here and in the containers. Without it the test is skipped.
func condaFolder(t testing.TB) string {
	t.Helper()
	folder := os.Getenv("TESTBED_SHARE")
	if folder == "" {
		t.Skip("needs the programs of conda-packages.txt, which test/hosts/run installs if micromamba is on PATH")
	}
	return folder
}

// eventually waits until the condition holds.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !await(holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// await asks less often as time passes, since each question takes the processors from what is awaited.
func await(holds func() bool) bool {
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > patience {
			return false
		}
		time.Sleep(min(200*time.Millisecond+waited/5, 2*time.Second))
	}
	return true
}

// result is what a command did.
type result struct {
	t              testing.TB
	command        string
	Stdout, Stderr string
	Status         int
}

func (r result) String() string {
	return fmt.Sprintf("%s: exit status %d\n--- stdout\n%s--- stderr\n%s", r.command, r.Status, r.Stdout, r.Stderr)
}

// Exits ends the test unless the command had this status.
func (r result) Exits(status int) result {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("want exit status %d of %v", status, r)
	}
	return r
}

// OK is the trimmed output of a command that must succeed.
func (r result) OK() string {
	r.t.Helper()
	return strings.TrimSpace(r.Exits(0).Stdout)
}

// Says ends the test unless stdout and stderr together hold every text.
func (r result) Says(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want %q from %v", text, r)
		}
	}
	return r
}

// Omits ends the test if stdout or stderr holds any of the texts.
func (r result) Omits(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want no %q from %v", text, r)
		}
	}
	return r
}

func capture(t testing.TB, name string, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(2*patience, func() { _ = cmd.Process.Kill() }).Stop()
	began := time.Now()
	_ = cmd.Wait() // the status says it
	if took := time.Since(began); took > 10*time.Second {
		t.Logf("%.60q took %v", name, took.Round(time.Second))
	}
	return result{t, name, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
