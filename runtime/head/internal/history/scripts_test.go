package history

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAFloodOfFailuresKeepsOnlyTheLatestScripts(t *testing.T) {
	f := newFixture(t)
	var groups []store.Group
	next := int64(0)
	leave := func(owner string, change func(*job.Job)) job.ID {
		next++
		j := &job.Job{ID: job.NewID(next), Owner: owner, Attempt: &job.Attempt{}, Exit: &job.Exit{Code: 1}, Ended: start.Add(time.Duration(next) * time.Second)}
		change(j)
		groups = append(groups, records.PutPayload(j.ID, job.Payload{Script: []byte("false")})...)
		groups = append(groups, store.Group{LeaveQstat(j)})
		return j.ID
	}
	trim := func() {
		f.must(f.Write(groups...))
		f.must(f.TrimScripts())
		groups = nil
	}
	failed := func(*job.Job) {}
	array := func(j *job.Job) {
		j.ID = j.ID.Array()
		j.Array = &job.Array{Failed: 1}
	}
	want := map[job.ID]bool{
		leave("bob", failed): true,
		leave("bob", func(j *job.Job) { j.Exit = &job.Exit{} }): false,
		leave("bob", func(j *job.Job) { j.Attempt = nil }):      false,
		leave("bob", func(j *job.Job) { j.Interactive = true }): false,
		leave("ann", array):  true,
		leave("ann", failed): false,
		leave("ann", func(j *job.Job) { j.Ended = start.Add(time.Hour) }): true,
	}
	trim()
	const flood = 500
	for i := range flood {
		want[leave("ann", failed)] = flood-i < roomOfJobs.ofUser.scripts
	}
	trim()
	for id, kept := range want {
		if has, err := records.HasPayload(f.Store, id); has != kept || err != nil {
			t.Errorf("job %s has its script: %t, %v", id, has, err)
		}
	}
	if notes, _ := f.stored(records.SparedPrefix); notes != 0 {
		t.Errorf("%d are still to be measured", notes)
	}
	if notes, _ := f.stored(records.ScriptPrefix); notes != roomOfJobs.ofUser.scripts+2 {
		t.Errorf("%d scripts are noted", notes)
	}
}
