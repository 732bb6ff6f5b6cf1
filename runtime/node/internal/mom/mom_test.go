package mom

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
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

func TestKeptOutputAndLedgerExpire(t *testing.T) {
	m := &mom{Options: Options{State: t.TempDir()}, config: &link.Config{KeepOutput: time.Hour}}
	m.ledger.dir = m.path(ledgerDir)
	kept := filepath.Join(m.path(keptDir), "0.1.x")
	if err := errors.Join(os.MkdirAll(kept, 0o700), os.Mkdir(m.ledger.dir, 0o700), m.ledger.add("x", &job.Job{})); err != nil {
		t.Fatal(err)
	}
	entries := func() (n int) {
		if err := m.ledger.read("x", time.Time{}, func(*job.Job) error { n++; return nil }); err != nil {
			t.Fatal(err)
		}
		return n
	}
	for _, age := range []time.Duration{time.Minute, 2 * time.Hour} {
		m.expire(time.Now().Add(age))
		if _, err := os.Stat(kept); (err == nil) != (age < time.Hour) || (entries() == 1) != (age < time.Hour) {
			t.Errorf("after %s: %v, and %d in the ledger", age, err, entries())
		}
	}
	if err := m.ledger.add("x", &job.Job{}); err != nil || entries() != 1 {
		t.Errorf("the ledger takes no more: %v", err)
	}
}
