package web

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/ancestry"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	pastJobs   = 1_000_000
	queuedJobs = 100_000
	// A workflow is one job, these workers and a gatherer. One has finished, from pastWorkflow on, and one waits.
	workers      = 10_000
	pastWorkflow = 500_000
	pageBudget   = 100 * time.Millisecond
)

// BenchmarkEveryPage has 100,000 queued jobs and 1,000,000 in the history, all of one month. They are evenly mixed among 300 users
// in 30 accounts, but user0 has a tenth. It fails if a page lacks its answer, or takes more processor time than its budget.
func BenchmarkEveryPage(b *testing.B) {
	c := largeSite(b)
	lastJob := pastJobs + queuedJobs - 1
	for _, p := range []struct{ name, user, path, want string }{
		{"front", "", "/", "Processors"},
		{"jobs", "", "/jobs", "Show all"},
		{"jobs of a user", "user7", "/jobs", "Show all"},
		{"jobs of a coordinator", "cora", "/jobs", "Show all"},
		{"eligible", "", "/jobs?show=eligible&page=300", "29,901"},
		{"finished", "", "/jobs?show=finished", "999999"},
		{"search for a user", "", "/jobs?q=user7", "user7"},
		{"search for the oldest", "", "/jobs?q=needle", "0 needle"},
		{"search for an id", "", "/jobs?q=123456", "123456 sample"},
		{"search for a node", "", "/jobs?q=n0500&show=finished", "sample"},
		{"search for no name", "", "/jobs?q=sample99999", "No finished job matches"},
		{"search for words that never meet", "", "/jobs?q=lab1+lab2", "Searched back to"},
		{"search for two letters", "", "/jobs?q=zz", "Searched back to"},
		{"my", "user7", "/my", "hours left"},
		{"my with a tenth", "user0", "/my", "hours left"},
		{"my oldest", "user0", "/my?q=needle", "0 needle"},
		{"my search for no name", "user0", "/my?q=sample99999", "No past job matches"},
		{"my 10,000", "flo", "/my?q=work77", "work77"},
		{"account", "cora", "/my?account=lab3", "user33"},
		{"account search", "cora", "/my?account=lab3&q=sample99999", "No past job matches"},
		{"running job", "", "/jobs/1000001", "running"},
		{"waiting job", "", "/jobs/1080001", "Why it waits"},
		{"past job", "", "/jobs/7", "Suggested"},
		{"past job of user0", "", "/jobs/0", "Suggested"},
		{"waiting workflow", "", fmt.Sprint("/jobs/", lastJob), "10,000 × work"},
		{"past workflow", "", fmt.Sprint("/jobs/", pastWorkflow+workers+1), "10,000 × work"},
		{"output", "user0", "/jobs/0/output", "Earlier"},
		{"nodes", "", "/nodes", "n0001"},
		{"node", "", "/nodes/n0500", "n0500"},
		{"reservations", "", "/reservations?span=month", "Held by running jobs"},
		{"fairshare", "", "/fairshare", "hours left"},
		{"config", "", "/config", "Revision"},
		{"metrics", "", "/metrics", "torsion_jobs"},
	} {
		b.Run(p.name, func(b *testing.B) {
			viewer := c.visitedBy(c.visitor)
			if p.user != "" {
				viewer = c.as(p.user)
			}
			viewer.TB = b
			viewer.until(p.path, p.want)
			timePage(b, func() {}, func() { viewer.get(p.path) })
		})
	}
	for _, p := range []struct{ name, path, want string }{
		{"jobs", "/jobs", "being listed"}, // its jobs make over 10,000 different requests
		{"search", "/jobs?q=user7", "being listed"},
		{"waiting job", "/jobs/1080001", "Why it waits"},
	} {
		b.Run("first viewer of "+p.name, func(b *testing.B) { c.timeFirstVisit(b, p.path, p.want) })
	}
	b.Run("lists in the background", func(b *testing.B) {
		for b.Loop() {
			catalogue(c.view, time.Now())
		}
	})
}

// BenchmarkEveryPageOfAShortLine has 100,000 queued jobs too, but so few are eligible that their pages estimate a start.
func BenchmarkEveryPageOfAShortLine(b *testing.B) {
	c := newCluster(b, time.Now(), `{"nodes": {"n[0001-1000]": {"np": 8}}}`)
	random := rand.New(rand.NewPCG(1, 2))
	const running = 1000
	for i := range running + queuedJobs {
		owner, _ := anybody(random)
		nodes := fmt.Sprintf("%d:ppn=%d", 1+i%3*8, 1+i%8)
		held := i >= running+maxForEstimate
		if i < running || held {
			nodes = "1:ppn=8"
		}
		walltime := 3600 + i%1200*60
		if held {
			walltime = 3600
		}
		c.submit(owner, fmt.Sprintf(`{"resources": {"nodes": %q, "walltime": %d}, "hold": %t}`, nodes, walltime, held))
		if i < running && i%100 == 99 || i%5000 == 4999 {
			c.turn()
		}
	}
	c.turn()
	if eligible := c.site.summary().EligibleRecords; eligible != maxForEstimate || hasManyClasses(c.view) {
		b.Fatalf("with %d eligible jobs, the pages would not estimate", eligible)
	}
	b.Run("front", func(b *testing.B) { c.timeFirstVisit(b, "/", "Processors") })
	b.Run("jobs", func(b *testing.B) { c.timeFirstVisit(b, "/jobs", "in the scheduler's order") })
	b.Run("eligible", func(b *testing.B) { c.timeFirstVisit(b, "/jobs?show=eligible", "1–100 of") })
	for _, place := range []int{0, 50, 500, maxForEstimate - 1} {
		path := fmt.Sprint("/jobs/", running+place)
		b.Run(fmt.Sprint("job ", place), func(b *testing.B) { c.timeFirstVisit(b, path, "Why it waits") })
	}
	c.until(fmt.Sprint("/jobs/", running+maxForEstimate-1), "Expected to start")
}

// timeFirstVisit is for a viewer who finds nothing that others have left, and gets nothing from the background.
func (c *cluster) timeFirstVisit(b *testing.B, path, want string) {
	viewer := c.visitedBy(c.visitor)
	viewer.TB = b
	timePage(b, func() {
		viewer.site = NewSite(c.site.view, c.db, c.site.log)
		viewer.site.ShowAllJobs = true
		viewer.site.lists.renewing = true
		viewer.site.estimates.busy = true
	}, func() { viewer.get(path).says(want) })
}

// timePage counts the page's own thread, since what all viewers share is made in the background.
func timePage(b *testing.B, prepare, get func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var used time.Duration
	for b.Loop() {
		prepare()
		began := threadTime()
		get()
		used += threadTime() - began
	}
	each := used / time.Duration(b.N)
	b.ReportMetric(each.Seconds()*1000, "cpu-ms/op")
	if each > pageBudget {
		b.Errorf("it takes %v", each)
	}
}

func threadTime() time.Duration {
	const thread = 1 // RUSAGE_THREAD
	var usage syscall.Rusage
	_ = syscall.Getrusage(thread, &usage) // the arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func largeSite(b *testing.B) *cluster {
	var accounts []string
	for i := range 30 {
		accounts = append(accounts, fmt.Sprintf(`"lab%d": {"budget": {"hours": 1e7, "period": "year"}}`, i))
	}
	accounts[3] = `"lab3": {"coordinators": ["cora"]}`
	c := newCluster(b, time.Now(), `{"server": {"queryOtherJobs": false}, "nodes": {"n[0001-1000]": {"np": 8, "properties": ["ib"]}},
		"accounts": {`+strings.Join(accounts, ",")+`}}`)
	c.site.ShowAllJobs = true
	c.site.Dial = momWith(strings.Repeat("step 12345: energy -1.234567\n", 100_000), "")
	random := rand.New(rand.NewPCG(1, 2))
	fillHistory(c, random)
	c.NextNumber = pastJobs
	for i := range queuedJobs - workers - 2 {
		owner, account := anybody(random)
		c.submit(owner, fmt.Sprintf(`{"name": "sample%d", "account": %q, "resources": {"nodes": "%d:ppn=%d", "walltime": %d}, "hold": %t}`,
			random.IntN(10_000), account, 1+i%3, 1+i%8, 3600*(1+i%12), i%10 == 0))
		if i == 1 || i%5000 == 4999 {
			c.turn()
		}
	}
	split := c.submit("flo", `{"name": "split"}`)
	var all []string
	for i := range workers {
		id := c.submit("flo", fmt.Sprintf(`{"name": "work%d", "depends": [{"type": "afterok", "on": "%s"}]}`, i, split))
		all = append(all, fmt.Sprintf(`{"type": "afterok", "on": "%s"}`, id))
	}
	c.submit("flo", `{"name": "gather", "depends": [`+strings.Join(all, ",")+`]}`)
	c.turn()
	return c
}

func anybody(random *rand.Rand) (user, account string) {
	n := random.IntN(300)
	if random.IntN(10) == 0 {
		n = 0
	}
	return fmt.Sprint("user", n), fmt.Sprint("lab", n%30)
}

// fillHistory ends jobs and files them as the server does.
func fillHistory(c *cluster, random *rand.Rand) {
	const month = 30 * 24 * time.Hour
	keeper := history.Keeper{Store: c.db, Write: func(groups ...store.Group) error { return c.db.Commit(groups) }}
	from := time.Now().Add(-month)
	var batch store.Group
	for n := range pastJobs {
		j := pastJob(random, n, from.Add(time.Duration(n)*(month/pastJobs)))
		if op, ok := ancestry.Enter(j, joinWorkflow(j)); ok {
			batch = append(batch, op)
		}
		batch = append(batch, store.PutRaw(records.DoneKey(j.ID), packed.Encode(j)), history.Enter(j, 0, int64(n)))
		if (n+1)%5000 != 0 {
			continue
		}
		must(c, keeper.Write(batch))
		batch = nil
		for more := true; more; {
			var err error
			more, err = keeper.File(time.Now())
			must(c, err)
		}
		must(c, keeper.Write(store.Group{store.DeletePrefix(records.DonePrefix)}))
	}
}

// joinWorkflow makes a job a step of the finished workflow, if it has the number of one, and returns what it waited for.
func joinWorkflow(j *job.Job) (depends []job.Dependency) {
	step := j.ID.Number() - pastWorkflow
	if step < 0 || step > workers+1 {
		return nil
	}
	j.Owner, j.Name = "flo", fmt.Sprint("work", step)
	if step <= workers {
		return []job.Dependency{{Type: job.AfterOK, On: job.NewID(pastWorkflow)}}
	}
	for i := range int64(workers) {
		depends = append(depends, job.Dependency{Type: job.AfterOK, On: job.NewID(pastWorkflow + 1 + i)})
	}
	return depends
}

func pastJob(random *rand.Rand, n int, ended time.Time) *job.Job {
	owner, account := anybody(random)
	name := fmt.Sprint("sample", random.IntN(10_000))
	if n == 0 {
		owner, name = "user0", "needle"
	}
	wall := time.Duration(1 + random.Int64N(int64(time.Hour)))
	used := job.Usage{CPU: time.Duration(random.Int64N(int64(4 * wall))), Wall: wall, Mem: random.Int64N(1<<20) << 12}
	attempt := &job.Attempt{Number: 1, Started: ended.Add(-wall), Launched: true, Result: &job.Result{Cause: job.ScriptEnded, Time: ended}}
	first := 1 + random.IntN(997)
	for i := range 1 + n%4/3*3 { // a quarter have four nodes
		share := job.Share{Node: fmt.Sprintf("n%04d", first+i), Slots: idset.Range(0, 3), Mem: 8 << 30}
		attempt.Parts = append(attempt.Parts, job.Part{Share: share, Stage: job.Finished, Usage: used})
	}
	asked := resource.List{Nodes: resource.NodeSpec(fmt.Sprint(len(attempt.Parts), ":ppn=4")), Walltime: 4 * 3600}
	return &job.Job{
		ID: job.NewID(int64(n)), Owner: owner, Options: job.Options{Name: name, Queue: "batch", Group: "staff", Account: account, Resources: asked},
		Phase: job.Complete, Exit: &job.Exit{}, Created: attempt.Started.Add(-time.Hour), Ended: ended, Attempt: attempt,
	}
}
