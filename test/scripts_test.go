// Package test runs the built programs as their users do.
package test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// bin holds the programs and their links.
var bin string

func TestMain(m *testing.M) {
	// Scripts mostly wait, so more of them than there are processors can run at once.
	_ = flag.Set("test.parallel", "6")
	flag.Parse()
	var err error
	if bin, err = os.MkdirTemp("", "torsion-bin-"); err == nil {
		defer os.RemoveAll(bin)
		err = build()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func build() error {
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", bin, "../cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if os.Getenv("TORSION_TEST_RACE") != "" {
		cmd.Args, cmd.Env = slices.Insert(cmd.Args, 2, "-race"), os.Environ()
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build the programs: %w\n%s", err, out)
	}
	links, err := exec.Command(filepath.Join(bin, "torsion-node"), "--links", "--slurm-links").Output()
	if err != nil {
		return err
	}
	for name := range strings.FieldsSeq(string(links)) {
		if err := os.Symlink("torsion-node", filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return os.Chmod(bin, 0o755)
}

func TestScripts(t *testing.T) {
	subjects, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, subject := range subjects {
		scripts, _ := filepath.Glob(filepath.Join("testdata", subject.Name(), "*.txtar"))
		if len(scripts) == 0 {
			continue
		}
		t.Run(subject.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{Files: scripts, Setup: setUp, Cmds: commands(), Condition: condition})
		})
	}
}

func setUp(env *testscript.Env) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	repo, err := filepath.Abs("..")
	host, _, _ = strings.Cut(host, ".")
	env.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	env.Setenv("USER", me.Username)
	env.Setenv("HOST", host)
	env.Setenv("REPO", repo)
	env.Setenv("STATE", filepath.Join(env.WorkDir, ".state"))
	// Until a cluster runs: never the default, which could be a real one.
	env.Setenv("TORSION_SOCKET", filepath.Join(env.WorkDir, "none.sock"))
	env.Values[clusterKey{}] = &localCluster{env: env}
	// Jobs must not read, or be killed in the middle of, the profile of whoever runs the tests.
	home := filepath.Join(env.WorkDir, ".home")
	env.Setenv("HOME", home)
	env.Setenv("TORSION_JOB_HOME", home)
	return errors.Join(err, os.Mkdir(home, 0o700))
}

func condition(name string) (bool, error) {
	if name == "root" {
		return os.Geteuid() == 0, nil
	}
	return false, fmt.Errorf("no condition %q", name)
}
