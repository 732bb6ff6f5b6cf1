package head_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var (
	scaleNodes    = flag.Int("nodes", 3000, "the nodes of BenchmarkScale's large cluster; the small one has a tenth")
	scaleAlike    = flag.Int("alike", 10, "how many of its jobs in a row ask for the same, on average")
	scaleEtcd     = flag.Bool("etcd", false, "also run the large cluster on the etcd in PATH")
	scaleStarts   = flag.Int("starts", 20, "over how many starts for each node the rate is measured")
	scalePolicy   = flag.String("policy", "fair", "the scheduler's policy")
	scalePortal   = flag.Bool("portal", true, "have the portal on, and poll it")
	scaleFillOnly = flag.Bool("fill-only", false, "only fill the stores, for -keep")
	scaleKeep     = flag.String("keep", "", "a folder in which to keep the filled stores for later runs")
)

// scaleSpell is how long the pollers are kept up.
const scaleSpell = 5 * time.Second

func took(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[(len(times)-1)*p/100]
}

// BenchmarkScale measures the real server, as a process of its own, against simulated moms that speak the real protocol.
func BenchmarkScale(b *testing.B) {
	var small, large float64
	b.Run("small", func(b *testing.B) { small = newBigCluster(b, *scaleNodes/10, false).measure(b) })
	b.Run("large", func(b *testing.B) {
		large = newBigCluster(b, *scaleNodes, false).measure(b)
		if small > 0 {
			report(b, "starts-of-small", large/small)
		}
	})
	if !*scaleEtcd {
		return
	}
	b.Run("etcd", func(b *testing.B) {
		onEtcd := newBigCluster(b, *scaleNodes, true).measure(b)
		if large > 0 {
			report(b, "starts-of-embedded", onEtcd/large)
		}
	})
}

func report(b *testing.B, unit string, figure float64) {
	fmt.Printf("%s %10.2f %s\n", time.Now().Format(time.TimeOnly), figure, unit) // the whole takes minutes
	b.ReportMetric(figure, unit)
}

// measure reports all the figures of one cluster, and returns its starts a second.
func (c *bigCluster) measure(b *testing.B) float64 {
	ms := func(name string, d time.Duration) { report(b, name+"-ms", d.Seconds()*1000) }
	b.ReportMetric(0, "ns/op")
	if *scaleFillOnly {
		return 0
	}
	c.startServer()
	c.connectMoms()
	c.awaitFull()
	c.awaitBackup()
	report(b, "running", float64(c.starts.Load()))

	stopPolling := c.pollPortal()
	var refills []time.Duration
	for range 21 {
		refills = append(refills, took(func() { c.endJobs(1, 100*time.Millisecond) }))
	}
	ms("end-to-start", percentile(refills, 50))

	submits, queries := c.askWhilePolled()
	ms("qsub-p99", percentile(submits, 99))
	ms("qstat-p99", percentile(queries, 99))
	ms("array-slowest", c.changeLargeArray())
	report(b, "queued-MB", c.peakMemory())

	starts := *scaleStarts * c.nodes
	before := c.processorTimes()
	rate := float64(starts) / took(func() { c.endJobs(starts, 0) }).Seconds()
	report(b, "starts/s", rate)
	after := c.processorTimes()
	for i, who := range []string{"server", "moms", "etcd"} {
		report(b, who+"-µs/start", float64((after[i]-before[i]).Microseconds())/float64(starts))
	}
	report(b, "started-MB", c.peakMemory())

	c.awaitFull()
	var slowest time.Duration
	ms("reload", took(func() { slowest = c.submitDuringReload() }))
	ms("reload-qsub-slowest", slowest)
	report(b, "peak-MB", c.peakMemory())
	stopPolling()

	ms("restart-moms", took(func() {
		c.down.Lock()
		ms("restart-commands", took(func() {
			c.killServer()
			c.startServer()
		}))
		c.down.Unlock()
		c.awaitMoms()
	}))
	return rate
}

// pollPortal asks for the front page, the metrics, a user's jobs, a node and a user's history in turn, one each second.
func (c *bigCluster) pollPortal() (stop func()) {
	if !*scalePortal {
		return func() {}
	}
	var address string
	c.until(func() bool {
		status, err := c.Root.StatusWithoutJobs(c.Context())
		headtest.Must(c, err)
		if status.Web != nil {
			address = strings.TrimSuffix(status.Web.URL, "/")
		}
		return address != ""
	})
	ctx, cancel := context.WithCancel(c.Context())
	var poller sync.WaitGroup
	poller.Go(func() {
		pages := []string{"/", "/metrics", "/jobs?q=user7", "/nodes/n1", "/jobs?show=finished&q=user7"}
		for n := 0; ctx.Err() == nil; n++ {
			err := fetch(ctx, address+pages[n%len(pages)])
			if err != nil && ctx.Err() == nil {
				c.Error(err)
			}
			time.Sleep(time.Second)
		}
	})
	stop = func() {
		cancel()
		poller.Wait()
	}
	c.Cleanup(stop)
	return stop
}

func fetch(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, answer.Status)
	}
	_, err = io.Copy(io.Discard, answer.Body)
	return err
}

// askWhilePolled times one client's requests while fifty others each ask about a job ten times a second.
func (c *bigCluster) askWhilePolled() (submits, queries []time.Duration) {
	query := func() {
		number := finishedPerNode*c.nodes + rand.IntN(queuedPerNode*c.nodes)
		_, err := c.Root.JobRows(context.Background(), api.JobQuery{ID: fmt.Sprint(number)})
		if err != nil {
			c.Error(err)
		}
	}
	until := time.Now().Add(scaleSpell)
	var pollers sync.WaitGroup
	defer pollers.Wait()
	for range 50 {
		pollers.Go(func() {
			for tick := time.Tick(100 * time.Millisecond); time.Now().Before(until); <-tick {
				query()
			}
		})
	}
	for time.Now().Before(until) {
		submits = append(submits, took(func() { c.submit(c.submission()) }))
		queries = append(queries, took(query))
	}
	return submits, queries
}

// changeLargeArray is the slowest of submitting, holding and deleting an array of a million.
func (c *bigCluster) changeLargeArray() time.Duration {
	array := c.submission()
	array.Indices = idset.Range(1, 1_000_000)
	var id job.ID
	submit := took(func() { id = c.submit(array) })
	hold := took(func() { headtest.Must(c, c.Root.Hold(c.Context(), id.String(), api.HoldChange{Holds: job.UserHold})) })
	remove := took(func() { headtest.Must(c, c.Root.Delete(c.Context(), id.String(), api.Deletion{})) })
	return max(submit, hold, remove)
}

// submitDuringReload saves a file that changes a limit of every job. It then submits one job after another, until the
// revision is in force and a job has started under it, and returns the time that the slowest took.
func (c *bigCluster) submitDuringReload() (slowest time.Duration) {
	revision := func() int64 {
		config, err := c.Root.Config(c.Context())
		headtest.Must(c, err)
		return config.Base.Revision
	}
	submit := func() {
		slowest = max(slowest, took(func() { c.submit(c.submission()) }))
		time.Sleep(10 * time.Millisecond)
	}
	before := revision()
	c.writeConfig(fmt.Sprintf("users: \"*\": limits: jobs: %d\n", 10*c.nodes))
	for revision() == before {
		submit()
	}
	starts := c.starts.Load()
	for range 20 { // some of these ends will make room for a job
		r := <-c.running
		r.mom.end(r.key)
	}
	c.until(func() bool {
		submit()
		return c.starts.Load() > starts
	})
	return slowest
}
