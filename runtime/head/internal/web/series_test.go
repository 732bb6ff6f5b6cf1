package web

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/recording"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/series"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// measuredFor is a node's series, with a sample between each pair of seconds.
func measuredFor(s series.Sample, seconds ...time.Duration) []byte {
	var r series.Recorder
	for i := 0; i < len(seconds); i += 2 {
		r.Add(seconds[i]*time.Second, seconds[i+1]*time.Second, s)
	}
	return r.Series().Encode()
}

var busyNode = series.Sample{CPU: new(1.5), Mem: new(int64(1 << 30))}

func TestUseOverTimeWhileItRunsAndFromTheHistory(t *testing.T) {
	start := time.Now().Add(-5 * time.Minute)
	c := newCluster(t, start, `{"nodes": {"n[1-2]": {"np": 2}}, "server": {"keepCompleted": 0}}`)
	id := c.submit("alice", `{"resources": {"nodes": "2:ppn=2", "mem": "8gb"}}`)
	c.turn()
	parts := c.view.Job(id).Attempt.Parts
	report := func(rank int, p link.Progress) {
		p.Key = link.Key{Job: id, Attempt: 1}
		c.Progress(parts[rank].Node, p)
	}
	report(1, link.Progress{Stage: job.Running})
	report(0, link.Progress{Stage: job.Running})
	c.turn()
	c.get("/jobs/0").omits("Use over time")

	// The second node is a report behind, which is no fall in use.
	report(0, link.Progress{Stage: job.Running, Series: measuredFor(busyNode, 0, 295)})
	report(1, link.Progress{Stage: job.Running, Series: measuredFor(busyNode, 0, 290)})
	batch, view := c.Finish()
	c.view = view
	if len(batch.Groups) > 0 {
		t.Errorf("a report of usage commits %v", batch.Groups)
	}
	c.get("/jobs/0").says("summed over 2 nodes", "Processors mean 3, highest reading 3", "4 requested", "Memory highest reading 2 GiB", "8 GiB requested", "0 2m 4m").
		omits("only some nodes", "nothing was measured", "GPU memory")

	// Both moms were away for a minute, and the second for longer.
	withGPU := busyNode
	withGPU.GPU, withGPU.GPUMem = new(0.8), new(int64(3<<30))
	report(0, link.Progress{Stage: job.Exited, Result: &job.Result{Cause: job.ScriptEnded}, Series: measuredFor(withGPU, 0, 60, 120, 300)})
	report(1, link.Progress{Stage: job.Exited, Result: &job.Result{Cause: job.Stopped}, Series: measuredFor(busyNode, 0, 60, 180, 300)})
	c.turn()
	c.Advance(start.Add(time.Second))
	c.turn()
	keeper := history.Keeper{Store: c.db, Write: func(groups ...store.Group) error { return c.db.Commit(groups) }}
	for more := true; more; {
		var err error
		more, err = keeper.File(time.Now())
		must(t, err)
	}
	if c.view.Job(id) != nil {
		t.Fatal("the job is still in qstat")
	}
	p := c.get("/jobs/0").says("mean 3, highest reading 3", "peak of only some nodes", "nothing was measured", "GPUs mean 0.8", "GPU memory highest reading 3 GiB")
	mean := regexp.MustCompile(`(?s)id="series".*?class="line active" d="([^"]*)"`).FindStringSubmatch(p.Body.String())[1]
	if strings.Count(mean, "M") != 2 || !strings.Contains(mean, " 20.00,25.0M 60.00,25.0") {
		t.Errorf("the line of processors is %s", mean)
	}
	c.fromAfar().answers(403, "GET", "/jobs/0").omits("Use over time")
}

func TestLatestAttemptsKeepTheirSeries(t *testing.T) {
	start := time.Now()
	c := newCluster(t, start, `{"nodes": {"n1": {"np": 1}}}`)
	id := c.submit("alice", `{}`)
	c.turn()
	for attempt := 1; attempt <= job.MaxRecordedRuns+2; attempt++ {
		key := link.Key{Job: id, Attempt: attempt}
		c.Progress("n1", link.Progress{Key: key, Stage: job.Running, Series: measuredFor(busyNode, 0, 10*time.Duration(attempt))})
		must(t, c.Rerun(root, id))
		// The end has no series, as after the loss of a node.
		c.Progress("n1", link.Progress{Key: key, Stage: job.Exited, Result: &job.Result{Cause: job.Stopped}})
		c.turn()
	}
	c.Progress("n1", link.Progress{Key: link.Key{Job: id, Attempt: job.MaxRecordedRuns + 3}, Stage: job.Running, Series: []byte("damaged")})
	c.turn()
	runs := recording.Read(c.view.Job(id), start)
	if len(runs) != job.MaxRecordedRuns || runs[0].Attempt != 3 || runs[0].Seconds != 30 || runs[4].Running {
		t.Errorf("the runs are %+v", runs)
	}
	c.get("/jobs/0").says("Use over time, run 7", "Use over time, run 3").omits("over time, run 2")
}
