package head_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var (
	scaleNodes = flag.Int("nodes", 1000, "the nodes of BenchmarkScale, which queues a hundred jobs for each")
	scaleEtcd  = flag.String("etcd", "", "the URL of an empty etcd for BenchmarkScale, instead of the embedded store")
)

const (
	scaleSlots = 8
	scaleUsers = 100
	// scaleSpell is how long each load is kept up.
	scaleSpell = 10 * time.Second
)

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
	c := newBigCluster(b, *scaleNodes)
	report := func(unit string, figure float64) {
		fmt.Printf("%10.1f %s\n", figure, unit) // the whole takes minutes
		b.ReportMetric(figure, unit)
	}
	ms := func(name string, d time.Duration) { report(name+"-ms", d.Seconds()*1000) }

	c.startServer()
	c.connectMoms()
	c.awaitStarts(*scaleNodes * scaleSlots)
	ms("restart-moms", took(func() {
		c.down.Lock()
		ms("restart-commands", took(func() {
			c.killServer()
			c.startServer()
		}))
		c.down.Unlock()
		c.awaitMoms()
	}))
	ms("restart-cpu", c.serverTime())
	c.awaitStarts(*scaleNodes * scaleSlots)

	var refills []time.Duration
	for range 21 {
		refills = append(refills, took(func() { c.endJobs(1, time.Second) }))
	}
	ms("end-to-start", percentile(refills, 50))

	submits, queries := c.askWhilePolled()
	ms("qsub-p99", percentile(submits, 99))
	ms("qstat-p99", percentile(queries, 99))

	array := c.submission(0)
	array.Indices = idset.Range(1, 1_000_000)
	var id job.ID
	ms("array-qsub", took(func() { id = c.submit(array) }))
	ms("array-qhold", took(func() { headtest.Must(b, c.Root.Hold(b.Context(), id.String(), api.HoldChange{Holds: job.UserHold})) }))
	ms("array-qdel", took(func() { headtest.Must(b, c.Root.Delete(b.Context(), id.String(), api.Deletion{})) }))

	report("queued-MB", c.peakMemory())
	starts, before := *scaleNodes*20, c.serverTime()
	report("starts/s", c.churn(starts))
	report("start-cpu-µs", float64((c.serverTime()-before).Microseconds())/float64(starts))
	report("peak-MB", c.peakMemory())
	b.ReportMetric(0, "ns/op")
}

// askWhilePolled times one client's requests while fifty others each ask about a job ten times a second.
func (c *bigCluster) askWhilePolled() (submits, queries []time.Duration) {
	query := func() {
		_, err := c.Root.JobRows(context.Background(), api.JobQuery{ID: fmt.Sprint(c.jobs/2 + rand.IntN(c.jobs/2))})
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
	for n := 0; time.Now().Before(until); n++ {
		submits = append(submits, took(func() { c.submit(c.submission(n)) }))
		queries = append(queries, took(query))
	}
	return submits, queries
}

// churn ends every job as soon as it starts, and returns the starts a second.
func (c *bigCluster) churn(starts int) float64 {
	return float64(starts) / took(func() { c.endJobs(starts, 0) }).Seconds()
}
