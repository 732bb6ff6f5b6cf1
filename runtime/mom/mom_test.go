package mom

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestUsecp(t *testing.T) {
	rules := []spec.Usecp{{Host: "*.lab.test", From: "/home/", To: "/nfs/home/"}, {Host: "*", From: "/data", To: "/"}, {Host: "whole", From: "/", To: "/mnt"}}
	for p, want := range map[job.Path]string{
		{Host: "Login.lab.test", Path: "/home/a/o"}:   "/nfs/home/a/o",
		{Host: "login.lab.test", Path: "/home/logs/"}: "/nfs/home/logs/",
		{Host: "login.lab.test", Path: "/home2/o"}:    "",
		{Host: "login.lab.test", Path: "/home/../o"}:  "",
		{Host: "other", Path: "/home/a/o"}:            "",
		{Host: "whole", Path: "/data/o"}:              "/o",
		{Host: "whole", Path: "/etc/o"}:               "/mnt/etc/o",
	} {
		if got, ok := mapped(rules, p); got != want || ok != (want != "") {
			t.Errorf("%s gives %q, want %q", p, got, want)
		}
	}
}

func idleMom(t *testing.T) *mom {
	m := &mom{Options: Options{State: t.TempDir()}, runs: map[runfolder.Folder]*run{}, dirty: map[*run]bool{}}
	lock, err := m.openState()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lock.Close() })
	return m
}

func TestDeposedServerIsRefused(t *testing.T) {
	m := idleMom(t)
	for _, step := range []struct {
		link.Welcome
		accepted bool
	}{
		{link.Welcome{Store: "a", Epoch: 5}, true},
		{link.Welcome{Store: "a", Epoch: 5}, true},
		{link.Welcome{Store: "b", Epoch: 1}, true},
		{link.Welcome{Store: "a", Epoch: 4}, false},
	} {
		if err := m.checkEpoch(step.Welcome); (err == nil) != step.accepted {
			t.Errorf("%+v: %v", step.Welcome, err)
		}
	}
}

func TestAnotherStoreCannotReachAttempts(t *testing.T) {
	m, key := idleMom(t), link.Key{Job: job.NewID(0), Attempt: 1}
	r := m.add(runfolder.In(m.path(runsDir), runfolder.StoreTag("first"), key))
	if h := m.hello("empty"); len(h.Attempts) != 0 {
		t.Errorf("reported %v", h.Attempts)
	}
	m.obey(t.Context(), link.Order{Forget: &key})
	if h := m.hello("first"); len(h.Attempts) != 1 || r.unwanted.Err() != nil {
		t.Errorf("the first store now hears of %v", h.Attempts)
	}
}

func TestKeptOutputExpires(t *testing.T) {
	m := idleMom(t)
	m.config = &link.Config{KeepOutput: time.Hour}
	kept := filepath.Join(m.path(keptDir), "0.1.x")
	if err := os.Mkdir(kept, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, age := range []time.Duration{time.Minute, 2 * time.Hour} {
		m.expireKept(time.Now().Add(age))
		if _, err := os.Stat(kept); (err == nil) != (age < time.Hour) {
			t.Errorf("after %s: %v", age, err)
		}
	}
}
