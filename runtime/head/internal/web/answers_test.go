package web

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// end has a job's first node report the result, and the output delivered.
func (c *cluster) end(id job.ID, result job.Result) {
	node := c.Job(id).Attempt.Parts[0].Node
	for _, stage := range []job.Stage{job.Exited, job.Finished} {
		c.Progress(node, link.Progress{Key: link.Key{Job: id, Attempt: 1}, Stage: stage, Result: &result, Usage: job.Usage{Wall: time.Second}})
		c.turn()
	}
}

func exitCode(code int) job.Result {
	return job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: code}}
}

// leaveQstat takes a cluster that began ten minutes ago to the present.
func (c *cluster) leaveQstat() {
	c.Advance(time.Now())
	c.turn()
}

func (p page) linksTo(paths ...string) page {
	p.Helper()
	for _, path := range paths {
		if !strings.Contains(p.Body.String(), path+`"`) {
			p.Errorf("want a link to %s in: %s", path, p.Body)
		}
	}
	return p
}

func tenMinutesAgo() time.Time { return time.Now().Add(-10 * time.Minute) }

func TestAnArrayShowsItsProgressAndItsFailures(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 4}}}`)
	id := c.submit("alice", `{"name": "sweep", "indices": "1-6"}`)
	c.turn()
	c.get("/jobs/0").says("sweep running Progress 0 of 6 elements finished 4 running 2 waiting Why its next element waits")
	must(t, c.Delete(root, id.Element(6), api.Deletion{}))
	c.end(id.Element(1), exitCode(0))
	c.end(id.Element(2), exitCode(1))
	c.end(id.Element(3), job.Result{Cause: job.OverLimit, Exit: job.ExitOverMemory.Exit()})
	must(t, c.Delete(root, id.Element(4), api.Deletion{}))
	c.end(id.Element(4), job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()})
	c.end(id.Element(5), exitCode(0))
	c.leaveQstat()
	if c.Job(id) != nil {
		t.Fatal("the array is still in qstat")
	}
	c.get("/jobs/0").says("6 of 6 elements finished 2 succeeded 2 failed 2 deleted", "failed 2 out of memory 3 deleted 4 6").linksTo("jobs/0%5B2%5D", "jobs/0%5B3%5D")
	c.get("/jobs/0%5B2%5D").says("failed with exit code 1").linksTo("jobs/0%5B%5D")
	c.get("/jobs/0%5B6%5D").says("deleted before it started")
	c.get("/jobs?q=0%5B%5D").says("0[] sweep", "0[3] sweep-3")
	c.get("/jobs?q=sweep-3").says("0[3] sweep-3").omits("sweep-2")
}

func TestAnArrayWithDeletedElementsSaysWhatSucceeded(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 4}}}`)
	trimmed := c.submit("alice", `{"name": "trimmed", "indices": "1-3"}`)
	must(t, c.Delete(root, trimmed.Element(3), api.Deletion{}))
	stopped := c.submit("alice", `{"name": "stopped", "indices": "1-2"}`)
	c.submit("alice", `{"name": "orphan", "indices": "1-3", "depends": [{"type": "afterok", "on": "1[2]"}]}`)
	c.turn()
	c.end(trimmed.Element(1), exitCode(0))
	c.end(trimmed.Element(2), exitCode(0))
	c.end(stopped.Element(1), exitCode(0))
	must(t, c.Delete(root, stopped, api.Deletion{}))
	c.end(stopped.Element(2), job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()})
	for range 2 {
		c.get("/jobs/0").says("trimmed 2 succeeded, 1 deleted").omits("the array was deleted")
		c.get("/jobs/1").says("stopped deleted, after 1 element succeeded the array was deleted. Job deleted at request of root")
		c.get("/jobs/2").says("orphan deleted the array was deleted. Job deleted as result of dependency")
		c.get("/jobs").says("2 succeeded, 1 deleted", "deleted, after 1 element succeeded").omits("did not succeed")
		c.leaveQstat()
	}
}

func TestAnEarlierRunIsNotShownAsTimeInTheQueue(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 1}}}`)
	id := c.submit("alice", `{}`)
	c.turn()
	c.get("/jobs/0").omits("earlier runs")
	c.Advance(time.Now().Add(-time.Minute))
	must(t, c.Rerun(root, id))
	c.end(id, job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()})
	c.get("/jobs/0").says("queued or in earlier runs 9m")
}

func TestAJobsPageBeginsWithTheCause(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 4}}}`)
	for range 4 {
		c.submit("alice", `{"resources": {"vmem": "1gb"}}`)
	}
	c.turn()
	c.end(job.NewID(0), job.Result{Cause: job.OverLimit, Exit: job.ExitOverWalltime.Exit()})
	c.end(job.NewID(1), job.Result{Cause: job.OverLimit, Exit: job.ExitOverMemory.Exit(), Message: "vmem job total 9 kb exceeded limit 8 kb"})
	must(t, c.Delete(root, job.NewID(2), api.Deletion{}))
	c.end(job.NewID(2), job.Result{Cause: job.Stopped, Exit: job.ExitStopped.Exit()})
	c.Beat("n1", link.Beat{Unhealthy: "scratch is full"})
	c.turn()
	c.get("/jobs/3").says("job running its node n1 is down because a health check fails", "scratch is full")
	c.Disconnect("n1")
	c.turn()
	c.get("/jobs/0").says("job out of walltime it ran out of walltime, and was killed")
	c.get("/jobs/1").says("job out of memory it ran out of memory", "exceeded limit 8 kb Job User", "Virtual memory")
	c.get("/jobs/2").says("job deleted it was deleted while it ran")
	c.get("/jobs/3").says("job node down the server has no contact with n1").linksTo("nodes/n1")
	c.get("/jobs").says("node down", "out of walltime", "out of memory", "deleted").omits("exit status")
}

func TestAJobWhoseDependencyFailedHasNotRun(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 1}}}`)
	parent := c.submit("alice", `{}`)
	c.submit("alice", `{"depends": [{"type": "afterok", "on": "0"}]}`)
	c.turn()
	c.end(parent, exitCode(1))
	c.get("/jobs/1").says("it was deleted before it started. Job deleted as result of dependency")
	c.leaveQstat()
	c.get("/jobs/1").says("it was deleted before it started")
}

func TestDependenciesAreLinks(t *testing.T) {
	c := mixed(t, "")
	c.submit("bob", `{"depends": [{"type": "afterok", "on": "0"}, {"type": "afterany", "on": "3"}]}`)
	c.turn()
	c.get("/jobs/5").says("Depends on afterok:0 afterany:3").linksTo("jobs/0", "jobs/3")
	c.get("/jobs/3").says("Awaited by 5").linksTo("jobs/5")
}

func TestTheHistoryIsPagedWithoutGapOrRepeat(t *testing.T) {
	c := newCluster(t, tenMinutesAgo(), `{"nodes": {"n1": {"np": 1}}}`)
	const jobs = 2*rowsPerPage + 10
	for i := range jobs {
		id := c.submit("alice", fmt.Sprintf(`{"name": "past-%d.", "hold": true}`, i))
		must(t, c.Delete(root, id, api.Deletion{}))
	}
	c.turn()
	c.leaveQstat()
	older := regexp.MustCompile(`class="older" href="([^"]*)"`)
	var all string
	for next := []string{"", "?show=finished&q=past"}; next != nil; {
		p := c.get("/jobs" + html.UnescapeString(next[1]))
		all += p.text()
		next = older.FindStringSubmatch(p.Body.String())
	}
	for i := range jobs {
		if n := strings.Count(all, fmt.Sprintf("past-%d.", i)); n != 1 {
			t.Errorf("job %d is listed %d times", i, n)
		}
	}
	c.get("/jobs?q=7").says("past-7.")
	c.get("/jobs?q=bob").says("No finished job matches")
	c.answers(http.StatusBadRequest, "GET", "/jobs?show=finished&before=x")
}

func TestTotalsAreThoseOfShowq(t *testing.T) {
	for name, takeOut := range map[string]func(*cluster){
		"offline": func(c *cluster) { must(c, c.MarkNode(root, "gpu1", api.NodeMarks{Offline: new(true)})) },
		"down":    func(c *cluster) { c.Disconnect("gpu1") },
	} {
		t.Run(name, func(t *testing.T) {
			c := mixed(t, "")
			takeOut(c)
			c.turn()
			q := query.Schedule(c.view, root, time.Now(), api.ScheduleQuery{})
			c.get("/").says(fmt.Sprintf("Processors 0%% %d of %d active 8 more out", q.ActiveProcs, q.Procs), fmt.Sprintf("Nodes 0%% %d of %d active 2 more out", q.ActiveNodes, q.Nodes))
		})
	}
}

func TestANodesPage(t *testing.T) {
	c := mixed(t, "")
	c.submit("bob", `{"name": "train1", "resources": {"nodes": "1:gpus=1", "walltime": 60}}`)
	c.Beat("n2", link.Beat{Unhealthy: "scratch is full"})
	c.turn()
	c.get("/").says("n2 down and offline: scratch is full; carol broke the fan").linksTo("nodes/n1", "nodes/n2")
	c.get("/nodes/n2").says("n2 down and offline scratch is full; carol broke the fan Last marked by root@head on", "offline, note: carol broke the fan")
	c.get("/nodes/gpu1").says("0 protein carol", "5 train1 bob", "job 5", "free", "4 of 4").linksTo("jobs/0")
	c.get("/nodes/n1").says("No job is on this node").omits("train1", "broke")
	c.end(job.NewID(5), exitCode(2))
	c.get("/nodes/gpu1").says("Lately finished here", "failed, exit status 2")
	c.answers(http.StatusNotFound, "GET", "/nodes/head")
}

func TestAPrivateNodesPageNamesNobody(t *testing.T) {
	c := mixed(t, `"queryOtherJobs": false`)
	c.submit("bob", `{"resources": {"nodes": "1:gpus=1", "walltime": 60}}`)
	c.Beat("n2", link.Beat{Unhealthy: "alice has filled scratch"})
	c.turn()
	for _, path := range []string{"/nodes", "/nodes/n2", "/nodes/gpu1"} {
		c.get(path).omits("alice", "bob", "carol", "protein", "root", "jobs/")
	}
	c.get("/nodes/gpu1").says("in use")
}

func TestEveryNodeOfALargeClusterIsReached(t *testing.T) {
	newCluster(t, time.Now(), `{"nodes": {"n[001-100]": {"np": 1}}}`).get("/").linksTo("nodes/n077")
	c := newCluster(t, time.Now(), `{"nodes": {"n[0001-5000]": {"np": 1}}}`)
	c.get("/").linksTo("nodes?from=n0777")
	c.get("/nodes?from=n0777").linksTo("nodes/n0777", "nodes/n0778", "?from=n0877").omits("n0776")
	c.get("/nodes?q=N4999").linksTo("nodes/n4999")
}

func TestAnEditSaysWhatChanged(t *testing.T) {
	for _, length := range []int{100, 3000} {
		c := newCluster(t, time.Now(), `{}`)
		var names []string
		for i := range length {
			names = append(names, fmt.Sprint("user", i))
		}
		was, is := *c.Config.InForce, *c.Config.InForce
		was.Server.Operators = names[:length-1]
		is.Server.Operators = names[1:]
		dropped := spec.Dropped{Reason: "the files now set this"}
		dropped.Change = spec.Change{Path: spec.Path{"server", "killDelay"}, New: json.RawMessage("9")}
		c.Revise(api.Source{Spec: &was}, state.Overlay{InForce: &was})
		c.Revise(api.Source{Spec: &is, Revision: api.Revision{Changes: spec.Diff(&was, &is), Dropped: []spec.Dropped{dropped}}}, state.Overlay{InForce: &is})
		c.turn()
		c.get("/config").says(fmt.Sprintf(`server.operators: added "user%d"; removed "user0"`, length-1), "Override dropped: + server.killDelay: 9 (the files now set this)")
	}
	long := strings.Repeat("x", 1000)
	change := spec.Change{Path: spec.Path{"server", "name"}, Old: json.RawMessage(`"` + long + `a"`), New: json.RawMessage(`"` + long + `b"`)}
	if got := describeChange(change); !strings.Contains(got, `xa" -> …x`) || !strings.HasSuffix(got, `xb"`) {
		t.Errorf("the end of a long text changed, and the page says %s", got)
	}
}

func TestABudgetKeepsItsFractions(t *testing.T) {
	c := newCluster(t, time.Now(), `{"nodes": {"n1": {"np": 1}}, "accounts": {"chem": {"budget": {"hours": 2.5, "period": "year"}}}}`)
	c.submit("alice", `{"account": "chem", "resources": {"walltime": 3600}}`)
	c.turn()
	c.get("/fairshare").says("1.5 of 2.5 hours left", "0 spent, 1 reserved", fmt.Sprint("1 Jan ", time.Now().Year()+1))
}

func TestTheAgendaHasEveryPeriodAndTheYear(t *testing.T) {
	c := newCluster(t, time.Now(), `{"nodes": {"n[1-2]": {"np": 1}},
		"reservations": {"day": {"hosts": ["n1"], "days": ["mon", "tue", "wed", "thu", "fri"], "start": "08:00", "end": "17:00"}}}`)
	start := time.Now().AddDate(1, 2, 0)
	_, err := c.Reserve(root, &api.NewReservation{Name: "move", Start: start, End: start.Add(time.Hour), Reserved: spec.Reserved{Hosts: []string{"n2"}}})
	must(t, err)
	c.turn()
	p := c.get("/reservations?span=month").says(start.Format("2 Jan 2006"))
	if bars := strings.Count(p.Body.String(), `<rect class="blocked"`); bars < 20 || bars > 24 {
		t.Errorf("a month of weekdays has %d bars", bars)
	}
}
