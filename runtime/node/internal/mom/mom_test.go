package mom

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/pastjobs"
)

func TestKeptOutputAndPastJobsExpire(t *testing.T) {
	m := newMom(Options{State: t.TempDir()})
	m.config = &link.Config{KeepOutput: time.Hour}
	m.pastJobs = must(pastjobs.Open(m.State))
	kept := filepath.Join(m.path(keptDir), "0.1.x")
	if err := errors.Join(os.MkdirAll(kept, 0o700), m.pastJobs.Add("x", &job.Job{})); err != nil {
		t.Fatal(err)
	}
	entries := func() (n int) {
		if err := m.pastJobs.Read("x", time.Time{}, func(*job.Job) error { n++; return nil }); err != nil {
			t.Fatal(err)
		}
		return n
	}
	for _, age := range []time.Duration{time.Minute, 2 * time.Hour} {
		m.expire(time.Now().Add(age))
		if _, err := os.Stat(kept); (err == nil) != (age < time.Hour) || (entries() == 1) != (age < time.Hour) {
			t.Errorf("after %s: %v, and %d past jobs", age, err, entries())
		}
	}
	if err := m.pastJobs.Add("x", &job.Job{}); err != nil || entries() != 1 {
		t.Errorf("the record takes no more: %v", err)
	}
}
