package web

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/chart"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// department has jobs 0 (past), 1 (running) and 2 (held) of alice in chem, and job 3 of bob in arts. cora coordinates science.
func department(t *testing.T) *cluster {
	c := newCluster(t, tenMinutesAgo(), `{"server": {"queryOtherJobs": false}, "nodes": {"n[1-2]": {"np": 1}}, "accounts": {
		"science": {"coordinators": ["cora"], "budget": {"hours": 100, "period": "once"}},
		"chem": {"parent": "science", "users": ["alice"], "budget": {"hours": 2.5, "period": "once"}},
		"arts": {"users": ["bob"], "budget": {"hours": 7, "period": "once"}}}}`)
	const hour = `"resources": {"walltime": 3600}`
	first := c.submit("alice", `{"name": "Yesterday", `+hour+`}`)
	c.turn()
	c.end(first, exitCode(3))
	c.submit("alice", `{"name": "protein", `+hour+`}`)
	c.submit("alice", `{"name": "later", "hold": true, `+hour+`}`)
	c.submit("bob", `{"name": "poem", `+hour+`}`)
	c.turn()
	c.leaveQstat()
	return c
}

func TestMyJobsAreMineAlone(t *testing.T) {
	c := department(t)
	c.answers(http.StatusForbidden, "GET", "/my").says("torsion login").omits("protein")
	alice := c.as("alice")
	alice.get("/my").says("Running 1 on 1 processor", "Waiting 1", "1 protein batch", "it has a hold", "0 Yesterday", "failed, exit status 3",
		"1.5 of 2.5 hours left : 0 spent, 1 reserved", "99 of 100 hours left").omits("poem", "arts", "account=")
	alice.get("/my?q=yESTER").says("Yesterday", "No running job matches").omits("protein")
	alice.get("/my?q=3").says("No past job matches").omits("poem")
	alice.get("/my?show=waiting").says("later").omits("protein", "Yesterday")
	alice.answers(http.StatusForbidden, "GET", "/my?account=chem")
	c.as("dave").get("/my").says("No running jobs", "No past jobs").omits("chem", "NaN")
}

func TestACoordinatorSeesTheirAccounts(t *testing.T) {
	cora := department(t).as("cora")
	cora.get("/my").says("No running jobs", "1.5 of 2.5 hours left").linksTo("my?account=science", "my?account=chem").omits("protein", "arts")
	cora.get("/my?account=science").says("protein alice", "later alice", "Yesterday alice", "Running 1 on 1 processor").omits("poem")
	cora.get("/my?account=chem&q=yester").says("Yesterday").omits("protein")
	cora.answers(http.StatusForbidden, "GET", "/my?account=arts")
}

func TestAllListsHaveOnlyWhatTheViewerSees(t *testing.T) {
	c := department(t)
	c.submit("bob", `{"name": "review", "resources": {"walltime": 60}, "depends": [{"type": "afterany", "on": "1"}]}`)
	c.turn()
	bob := c.as("bob")
	bob.get("/jobs").says("poem", "active 1 eligible 0 blocked 1").omits("alice", "protein", "Yesterday")
	bob.get("/jobs?q=0").omits("Yesterday")
	bob.get("/jobs/4").omits("protein", "Workflow")
	bob.answers(http.StatusForbidden, "GET", "/jobs/0").omits("Yesterday")
	c.as("alice").get("/jobs/1").omits("review", "jobs/4", "Workflow")
	c.as("cora").get("/jobs").says("protein", "Yesterday").omits("poem")
}

func TestAPastJobIsFoundByItsNode(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n[1-11]": {"np": 1}}}`)
	ids := []job.ID{c.submit("alice", `{"name": "pair", "resources": {"nodes": "n10+n11"}}`)}
	ids = append(ids, c.submit("alice", `{"name": "sweep", "indices": "4", "resources": {"nodes": "n1"}}`).Element(4))
	c.turn()
	for _, id := range ids {
		for _, stage := range []job.Stage{job.Running, job.Exited, job.Finished} {
			for _, part := range c.Job(id).Attempt.Parts {
				progress := link.Progress{Key: link.Key{Job: id, Attempt: 1}, Stage: stage}
				if stage > job.Running {
					progress.Result = new(exitCode(0))
				}
				c.Progress(part.Node, progress)
			}
			c.turn()
		}
	}
	c.leaveQstat()
	c.as("alice").get("/my?show=past&q=n11").says("pair").omits("sweep")
	c.as("alice").get("/my?show=past&q=n1").says("1[4] sweep-4").omits("pair")
}

func TestAWorkflowKeepsItsFinishedSteps(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 1}}}`)
	after := func(name, kind string, parents ...int) job.ID {
		var depends []string
		for _, parent := range parents {
			depends = append(depends, fmt.Sprintf(`{"type": %q, "on": "%d"}`, kind, parent))
		}
		return c.submit("alice", fmt.Sprintf(`{"name": %q, "depends": [%s]}`, name, strings.Join(depends, ",")))
	}
	split := after("<b>split", "")
	var workers []int
	for i := range 6 {
		workers = append(workers, int(after(fmt.Sprint("work-", i), "afterok", 0).Number()))
	}
	gather := after("gather", "afterany", workers...)
	after("rescue", "afternotok", 7)
	c.submit("alice", `{"name": "unrelated", "hold": true}`)
	c.turn()
	c.end(split, exitCode(0))
	c.end(job.NewID(1), exitCode(1))
	c.leaveQstat()
	for _, id := range []string{"0", "7", "8"} {
		c.get("/jobs/"+id).says("Workflow 9 jobs", "0 <b>split succeeded", "6 × work 1 failed 1 running 4 queued", "7 gather blocked", "dashed arrow").
			linksTo("jobs/0", "jobs/1", "jobs/2", "jobs/8").omits("unrelated", "<b>split", "ZgotmplZ")
	}
	c.get("/jobs/1").says("1 work-0 failed", "5 × work")
	c.get("/jobs/9").omits("Workflow")

	err := c.Alter(root, gather, &api.Alteration{ReplaceDepends: true, Depends: []job.Dependency{{Type: job.AfterOK, On: job.NewID(9)}}}, nil, nil)
	must(t, err)
	c.turn()
	c.get("/jobs/7").says("Workflow 3 jobs", "9 unrelated").omits("× work")
}

func TestAFinishedJobsPageSuggestsARequest(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 1}}}`)
	for i, want := range []string{"so far 1", "so far 2", "Suggested request: -l walltime=00:05:00 would have been enough for 3 like jobs"} {
		id := c.submit("alice", fmt.Sprintf(`{"name": "fit%d", "resources": {"walltime": 36000}}`, i))
		c.turn()
		c.get("/" + jobPath(id)).omits("Suggested")
		c.end(id, exitCode(0))
		c.get("/" + jobPath(id)).says(want)
	}
}

// In the zone of the test, 1 November 2026 has 25 hours, and 01:30 comes twice.
func TestABudgetRenewsAtMidnightOfADayOnWhichTheClockGoesBack(t *testing.T) {
	if os.Getenv("TZ") != "America/New_York" { // a process has one zone
		again := exec.Command(os.Args[0], "-test.run", t.Name())
		again.Env = append(os.Environ(), "TZ=America/New_York")
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	zone := time.Local
	now := time.Date(2026, 11, 1, 0, 30, 0, 0, zone)
	c := newCluster(t, now, `{"nodes": {"n1": {"np": 1}}, "accounts": {"chem": {"budget": {"hours": 2.5, "period": "day"}}}}`)
	c.site.now = func() time.Time { return now }
	pass := func(d time.Duration) {
		now = now.Add(d)
		c.Advance(now)
		c.Beat("n1", link.Beat{})
		c.turn()
	}
	id := c.submit("alice", `{"account": "chem", "resources": {"walltime": 9000}}`)
	c.turn()
	pass(2 * time.Hour)
	for _, stage := range []job.Stage{job.Exited, job.Finished} {
		c.Progress("n1", link.Progress{Key: link.Key{Job: id, Attempt: 1}, Stage: stage, Result: new(exitCode(0)), Usage: job.Usage{Wall: 2 * time.Hour}})
		c.turn()
	}
	c.get("/jobs/0").says("ran 2h", "00:30:00", "01:30:00 EST")

	pass(22*time.Hour + 29*time.Minute)
	for _, path := range []string{"/my", "/fairshare"} {
		c.as("alice").get(path).says("23:59:00 EST", "0.5 of 2.5 hours left : 2 spent", "renews Mon 2 Nov")
	}
	pass(2 * time.Minute)
	for _, path := range []string{"/my", "/fairshare"} {
		c.as("alice").get(path).says("2.5 of 2.5 hours left : 0 spent", "renews Tue 3 Nov")
	}

	day := chart.Axis{From: time.Date(2026, 10, 31, 23, 0, 0, 0, zone), To: time.Date(2026, 11, 1, 22, 0, 0, 0, zone)}
	if ticks := day.Ticks(); ticks[1].Label != "06:00" || ticks[1].At != format.PercentOf(8, 24) {
		t.Errorf("06:00 is not eight hours after 23:00: %v", ticks)
	}
}
