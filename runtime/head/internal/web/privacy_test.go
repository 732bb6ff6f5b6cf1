package web

import (
	"os"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAdviceStaysOffAJobsPage(t *testing.T) {
	c := newCluster(t, time.Now(), `{"nodes": {"n1": {"np": 1}}}`)
	c.submit("alice", `{"advice": ["ignored hunter2"], "hold": true}`)
	c.turn()
	if events := c.Job(job.NewID(0)).Events; len(events) != 2 {
		t.Fatalf("the job has no advice to hide: %+v", events)
	}
	c.get("/jobs/0").says("submitted by alice@head").omits("hunter2")
}

// The first release wrote the record, for a script with the line "#PBS -N quoted hunter2".
func TestAdviceOfTheFirstReleaseStaysOffAJobsPage(t *testing.T) {
	record, err := os.ReadFile("testdata/format1-advice.record")
	must(t, err)
	c := newCluster(t, time.Now(), `{}`)
	must(t, c.db.Commit([]store.Group{{{Key: records.DoneKey(job.NewID(0)), Value: record}}}))
	c.get("/jobs/0").says("succeeded", "submitted by root@vm to queue batch", "vm: started as session").omits("hunter2")

	j, err := records.Finished(c.db, job.NewID(0))
	must(t, err)
	if got, want := wording.Event(&j.Events[1]), `qsub: a.sh:1: ignored "hunter2", which belongs to no option`; got != want {
		t.Errorf("tracejob would say %q, want %q", got, want)
	}
}
