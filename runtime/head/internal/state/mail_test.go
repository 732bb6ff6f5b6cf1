package state

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func mailingRig(t *testing.T) *workflowRig {
	r := newWorkflowRig(t)
	config := *r.Config.InForce
	config.Mail.Enabled = true
	revise(r.State, &config)
	r.drain()
	return r
}

func (r *workflowRig) submitMailing(points string, depends ...job.Dependency) job.ID {
	sub := &api.Submission{Options: job.Options{Name: "job", MailPoints: points, MailUsers: []string{"a", "b"}}, WorkDir: "/", Depends: depends}
	id, err := r.Submit(r.alice, r.alice.User, sub, nil)
	r.must(err)
	return id
}

// A crash may fall between any two groups.
func TestALetterIsInTheGroupOfItsCause(t *testing.T) {
	r := mailingRig(t)
	quiet := r.submitMailing("")
	expect := func(id job.ID, text string) {
		t.Helper()
		batch, _ := r.Finish()
		r.commit(batch.Groups)
		if len(batch.Mail.Letters) != 1 || !strings.Contains(batch.Mail.Letters[0].Body, text) {
			t.Fatalf("want one letter with %q, got %v", text, batch.Mail.Letters)
		}
		together := slices.ContainsFunc(batch.Groups, func(g store.Group) bool {
			has := func(key string) bool { return slices.ContainsFunc(g, func(op store.Op) bool { return op.Key == key }) }
			return has(batch.Mail.Letters[0].Key) && has(records.JobKey(id))
		})
		if !together {
			t.Errorf("the letter with %q is not committed with job %s", text, id)
		}
	}
	r.connect()
	r.runJobs(1)
	if kept := r.disk.(store.Memory).Keys(records.MailPrefix, store.End(records.MailPrefix)); !r.Job(quiet).Succeeded() || len(kept) > 0 {
		t.Fatalf("a job that asked for no mail left %v", kept)
	}

	id := r.submitMailing("be")
	expect(id, "Begun execution")
	child, other := r.submitMailing("a", dependOn("afternotok", id)...), r.submitMailing("a")
	r.drain()
	r.must(r.Delete(user("otto", access.Operator), other, api.Deletion{}))
	expect(other, "at request of otto")
	r.must(r.Delete(r.alice, child, api.Deletion{}))
	r.drain()
	r.Progress("n1", link.Progress{Key: keyOf(r.Job(id)), Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}})
	expect(id, "Execution terminated")
}

func TestRemindersOfTheWalltimeComeOnce(t *testing.T) {
	r := mailingRig(t)
	r.connect()
	sub := &api.Submission{Options: job.Options{Name: "job", MailPoints: "59"}, WorkDir: "/"}
	sub.Resources.Walltime = 100
	id, err := r.Submit(r.alice, r.alice.User, sub, nil)
	r.must(err)
	r.drain()
	for _, c := range []struct {
		used time.Duration
		want string
	}{{49, ""}, {50, "Reached 50% of its walltime of 00:01:40"}, {85, ""}, {93, "Reached 90%"}, {98, ""}} {
		r.Progress("n1", link.Progress{Key: keyOf(r.Job(id)), Stage: job.Running, Usage: job.Usage{Wall: c.used * time.Second}})
		batch, _ := r.Finish()
		r.commit(batch.Groups)
		letters := batch.Mail.Letters
		if len(letters) != min(1, len(c.want)) || c.want != "" && !strings.Contains(letters[0].Body, c.want) {
			t.Errorf("after %d s: got %v, want %q", c.used, letters, c.want)
		}
	}
}

func TestARestartSendsOnlyToThoseWhoLackTheLetter(t *testing.T) {
	r := mailingRig(t)
	for range 2 {
		r.must(r.Delete(user("otto", access.Operator), r.submitMailing("a"), api.Deletion{}))
	}
	letters := r.out.Mail.Letters
	r.drain()
	letters[0].To, letters[1].To = nil, []string{"b"}
	r.Mailed(letters)
	r.drain()
	r.restart()
	batch, _ := r.Finish()
	if got := batch.Mail.Letters; len(got) != 1 || got[0].Key != letters[1].Key || !slices.Equal(got[0].To, []string{"b"}) {
		t.Errorf("after the restart: %v", got)
	}
}

func TestAccountingKeysRiseThoughTheClockStepsBack(t *testing.T) {
	r := newWorkflowRig(t)
	r.submit(0)
	r.drain()
	r.clock = r.clock.Add(-time.Hour)
	r.restart() // within the epoch, as after a failed commit
	r.submit(0)
	r.drain()
	entries, err := records.UnwrittenAccounting(r.disk, "head")
	if err != nil || len(entries) != 2 || !strings.Contains(entries[1].Line, ";Q;1.lab;") {
		t.Error(entries, err)
	}
}
