package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/chart"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var everyPage = []string{"/", "/jobs", "/reservations", "/fairshare", "/config", "/metrics"}

// mixed has job 0 running, 1 and the array 4 eligible, and 2 and 3 blocked.
func mixed(t *testing.T, server string) *cluster {
	c := newCluster(t, time.Now().Add(-10*time.Minute), `{"server": {`+server+`},
		"nodes": {"n[1-2]": {"np": 4}, "gpu1": {"np": 4, "gpus": 2, "properties": ["a100"]}},
		"users": {"alice": {"fairshare": {"target": 30}}, "carol": {"limits": {"jobs": 1}}}}`)
	must(t, c.MarkNode(root, "n2", api.NodeMarks{Offline: new(true), Note: new("carol broke the fan")}))
	c.submit("carol", `{"name": "protein", "resources": {"nodes": "1:ppn=3:a100", "walltime": 3600, "mem": "4gb"}}`)
	c.turn()
	c.submit("alice", `{"name": "wide", "resources": {"nodes": "1:ppn=4:a100", "walltime": 600}}`)
	c.submit("carol", `{"name": "second"}`)
	c.submit("alice", `{"name": "later", "hold": true}`)
	c.submit("alice", `{"name": "sweep", "indices": "1-10", "resources": {"nodes": "2:ppn=4", "walltime": 600}}`)
	c.turn()
	return c
}

func TestTheFrontPageSaysHowFullAndWhy(t *testing.T) {
	c := mixed(t, "")
	c.get("/").says("Processors 38% 3 of 8 active 4 more out of service", "Nodes 50%", "GPUs 0%", "1 active 11 eligible 2 blocked",
		"Nodes are busy 11", "Held 1", "Limit on running jobs 1", "batch 3 1 11 2 10m", "gpu1 3/4", "n2 offline: carol broke the fan")
	c.get("/?property=a100&span=week").says("3 active 4 in service", "1 active 1 eligible 0 blocked").omits("n1")
	c.answers(http.StatusNotFound, "GET", "/?property=nosuch")
	c.answers(http.StatusBadRequest, "GET", "/?span=year")
	c.answers(http.StatusMethodNotAllowed, "POST", "/jobs/0")
}

func TestAnEmptyClusterSaysSo(t *testing.T) {
	c := newCluster(t, time.Now(), `{}`)
	for _, path := range everyPage {
		c.get(path).omits("NaN", "ZgotmplZ")
	}
	c.get("/").says("No job is waiting", "no compute nodes")
	c.get("/jobs?show=active&page=7").says("No active jobs")
}

func TestJobsAreSearchedAndPaged(t *testing.T) {
	c := mixed(t, "")
	c.get("/jobs").says("0 protein carol batch 3 gpu1", "4[] ×10 sweep", "it has a hold", "active 1 eligible 11 blocked 2")
	for query, want := range map[string]string{"q=PROT+carol": "protein", "q=gpu1": "protein", "q=3.lab": "later", "q=4[7]": "sweep", "why=held": "later"} {
		c.get("/jobs?" + query).says(want).omits("second")
	}
	c.get("/jobs?q=nothing").says("No active job matches")
	for i := range 248 {
		c.submit("bob", fmt.Sprintf(`{"name": "held-%d.", "hold": true}`, i))
	}
	c.turn()
	c.get("/jobs").says("Show all").omits("held-18.")
	c.get("/jobs?show=blocked&page=2").says("101–200 of 250", "held-98.", "held-197.").omits("held-97.", "held-198.")
	c.get("/jobs?show=blocked&page=99999999999999999999").says("201–250 of 250").omits("Next")
	c.answers(http.StatusBadRequest, "GET", "/jobs?q="+strings.Repeat("x", maxSearch+1))
}

func TestAJobsPage(t *testing.T) {
	c := mixed(t, "")
	progress := link.Progress{Key: link.Key{Job: job.NewID(0), Attempt: 1}, Stage: job.Running, Usage: job.Usage{Wall: 10 * time.Minute, CPU: 15 * time.Minute, Mem: 1 << 30}}
	c.Progress("gpu1", progress)
	c.turn()
	c.get("/jobs/0.lab").says("running", "of 1h", "1 GiB of 4 GiB", "15m of 30m", "submitted by carol@head")
	c.get("/jobs/1").says("eligible", "it needs 4 processors", "Expected to start")
	c.get("/jobs/2").says("blocked", "user carol has 1 job running")
	c.get("/jobs/4%5B%5D").says("0 of 10 elements finished 10 waiting")
	c.get("/jobs/4%5B3%5D").says("sweep-3")

	progress.Stage, progress.Result = job.Exited, &job.Result{Cause: job.ScriptEnded, Exit: job.Exit{Code: 3}}
	c.Progress("gpu1", progress)
	c.turn()
	c.get("/jobs?show=finished").says("protein", "failed, exit status 3")
	c.Advance(time.Now().Add(10 * time.Minute)) // it ended after the ten minutes that it reported
	c.turn()
	c.get("/jobs?q=prot").says("protein", "failed, exit status 3")
	c.get("/jobs/0").says("failed, exit status 3")
	for _, id := range []string{"99", "x", "0.elsewhere", "4%5B11%5D"} {
		c.answers(http.StatusNotFound, "GET", "/jobs/"+id)
	}
}

func TestALongLineGetsNoEstimate(t *testing.T) {
	c := mixed(t, "")
	for range maxForEstimate {
		c.submit("bob", `{"resources": {"nodes": "2:ppn=4"}}`)
	}
	c.turn()
	c.get("/jobs/900").says("showstart 900 estimates").omits("Expected")
}

func TestPolicyPages(t *testing.T) {
	c := mixed(t, "")
	start := time.Now().Add(6 * time.Hour)
	_, err := c.Reserve(root, &api.NewReservation{Name: "course", Start: start, End: start.Add(12 * time.Hour),
		Reserved: spec.Reserved{Hosts: []string{"n1"}}, Admission: spec.Admission{Users: []string{"bob"}}})
	must(t, err)
	c.turn()
	p := c.get("/reservations").says("for user bob", "for 12h 4 processors on n1", "1 for alice", "0 for carol")
	if body := p.Body.String(); !strings.Contains(body, `class="blocked" x="25.0`) && !strings.Contains(body, `class="blocked" x="24.9`) {
		t.Errorf("the reservation does not begin a quarter into the day:\n%s", body)
	}
	c.get("/fairshare").says("carol 100.0%", "alice 0.0% 30% ▼ 30.0 under")
}

func (c *cluster) edit() {
	changes := []spec.Change{
		{Path: spec.Path{"users", "alice", "priority"}, New: []byte("5")},
		{Path: spec.Path{"mail", "relay"}, New: []byte(`"hidden.example"`)},
	}
	overlay := state.Overlay{InForce: c.Config.InForce, Overrides: []spec.Override{{By: "carol@head", Change: spec.Change{Path: spec.Path{"server", "killDelay"}, New: []byte("9")}}}}
	c.Revise(api.Source{Revision: api.Revision{Author: "alice@laptop", Changes: changes}}, overlay)
	c.FolderIs("", false, &state.Grounds{Full: []string{"hunter2"}, Public: []string{"users.cue:3:1: users.alice.prio: no such setting"}}, nil)
	c.turn()
}

func TestTheConfigurationsHistory(t *testing.T) {
	c := mixed(t, "")
	c.edit()
	c.get("/").says("was refused")
	c.get("/config").says("users.cue:3:1", "Revision 2 in force", "alice@laptop", "+ users.alice.priority: 5", "~ mail.relay", "carol@head + server.killDelay: 9").
		omits("hidden.example")
}

func TestAPrivateSiteShowsOnlyAggregates(t *testing.T) {
	c := mixed(t, `"queryOtherJobs": false`)
	_, err := c.Reserve(root, &api.NewReservation{Reserved: spec.Reserved{Hosts: []string{"n1"}}, Admission: spec.Admission{Users: []string{"alice"}}})
	must(t, err)
	c.edit()
	for _, path := range append(everyPage, "/jobs?show=active", "/jobs?q=prot") {
		c.get(path).omits("alice", "carol", "staff", "protein", "sweep")
	}
	c.get("/jobs").says("1 active")
	c.answers(http.StatusForbidden, "GET", "/jobs/0")
	c.answers(http.StatusForbidden, "GET", "/jobs/99")
}

func TestUsersTextStaysTextAndScriptsStayHidden(t *testing.T) {
	c := mixed(t, "")
	c.submit("bob", `{"name": "<b>x", "account": "\"><i>y", "submitArgs": "-v SECRET=1", "advice": ["line 2: ignored SECRET"]}`)
	c.turn()
	c.get("/jobs/5").says("<b>x", `"><i>y`).omits("<b>x", "<i>y", "SECRET")
	c.get("/jobs?q=%22%3E%3Ci%3Ey").says("<b>x").omits("<b>x", "<i>y")
}

func TestMetrics(t *testing.T) {
	p := mixed(t, "").get("/metrics").says(`torsion_jobs{queue="batch",state="eligible"} 11`, `torsion_waiting_jobs{reason="held"} 1`,
		`torsion_processors{state="unavailable"} 4`, `torsion_nodes{state="offline"} 1`, `torsion_property_processors{property="a100",state="active"} 3`, "torsion_healthy 1")
	for line := range strings.Lines(p.Body.String()) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "torsion_") {
			t.Errorf("a metric of another name: %s", line)
		}
	}
	if problems, err := promlint.New(p.Body).Lint(); err != nil || problems != nil {
		t.Error(problems, err)
	}
}

func TestHealthFollowsTheStore(t *testing.T) {
	c := mixed(t, "")
	_ = c.site.Sample(func(store.Group) error { return errors.New("disk full") })
	c.answers(http.StatusServiceUnavailable, "GET", "/healthz").says("cannot store")
	must(t, c.site.Sample(c.store))
	c.get("/healthz").says("ok")
	c.site.sample.stored = time.Now().Add(-2 * stalledAfter)
	c.answers(http.StatusServiceUnavailable, "GET", "/healthz").says("stored nothing for 2m")
}

func TestHistoryIsAveragedAndForgotten(t *testing.T) {
	c := mixed(t, "")
	hour, now := samples.Spans()[0], time.Now().Truncate(time.Minute)
	for _, sample := range []struct {
		ago    time.Duration
		active int
	}{{2 * time.Hour, 8}, {30 * time.Minute, 8}, {30 * time.Minute, 4}, {15 * time.Minute, 2}} {
		group, err := samples.Add(c.db, &query.Summary{All: &query.Tally{Procs: query.Stock{Active: sample.active, Idle: 8 - sample.active}}}, now.Add(-sample.ago))
		must(t, errors.Join(err, c.store(group)))
	}
	slots, err := samples.Read(c.db, samples.Span{Name: hour.Name, Length: 3 * time.Hour, Step: hour.Step}, now)
	if err != nil || len(slots) != 2 {
		t.Fatalf("the hour has %v, %v", slots, err)
	}
	procs := chart.NewTrend(hour, now, slots, "", &query.Tally{}).Charts()[0]
	if want := "M 50.00,25.0 50.83,25.0 51.67,25.0M 75.00,75.0"; procs.Top != 8 || !strings.HasPrefix(procs.Lines[0].Path, want) {
		t.Errorf("the chart is up to %d and draws %s, want 8 and %s", procs.Top, procs.Lines[0].Path, want)
	}
	c.get("/?span=day").says("63% active on average")
}

func TestTheMapStaysSmall(t *testing.T) {
	c := newCluster(t, time.Now(), `{"nodes": {"n[0001-5000]": {"np": 1}}}`)
	c.Disconnect("n0777")
	c.turn()
	body := c.get("/").says("4,999 idle 1 down", "a cell is 2 neighbours").Body.String()
	if cells := strings.Count(body, `title="n`); cells != 2500 || !strings.Contains(body, "n0777 – n0778: down") {
		t.Errorf("%d cells, or the node that is down does not show", cells)
	}
}
