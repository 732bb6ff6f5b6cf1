//go:build soak

package soak

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestSoak(t *testing.T) {
	c := startCluster(t)
	r := rand.New(rand.NewPCG(*seed, 0))
	began := time.Now()
	stopFaults := c.startFaults()
	defer stopFaults()
	c.runJobs(r, *jobCount, *realShare)
	stopFaults()
	t.Logf("%d jobs with seed %d took %v", *jobCount, *seed, time.Since(began).Round(time.Second))
	if t.Failed() {
		return
	}
	c.check()
	if !t.Failed() {
		c.checkGrowth(r)
	}
}

// checkGrowth runs more jobs without faults, since a kill would hide a leak.
func (c *cluster) checkGrowth(r *rand.Rand) {
	jobs := min(*jobCount/20, 5000)
	c.runJobs(r, jobs/2, 0.5)
	before := c.measure()
	c.runJobs(r, jobs, 0.5)
	after := c.measure()
	c.Logf("before %d more jobs, half of them real: %+v; after: %+v", jobs, before, after)
	if after.descriptors > before.descriptors+20 || after.goroutines > before.goroutines+10 || after.privateKB > before.privateKB*3/2 {
		c.Error("the daemons grow")
	}
}

// footprint is summed over the real daemons. Only the server tells its goroutines.
type footprint struct{ descriptors, privateKB, goroutines int }

func (c *cluster) number(pattern string, text []byte) int {
	match := regexp.MustCompile(`(?m)` + pattern).FindSubmatch(text)
	if match == nil {
		c.Fatalf("no %s in %.200q", pattern, text)
	}
	n, err := strconv.Atoi(string(match[1]))
	c.must(err)
	return n
}

func (c *cluster) measure() (f footprint) {
	for _, d := range append([]*daemon{c.server}, c.real...) {
		proc := fmt.Sprint("/proc/", d.process.Load().Pid)
		open, err := os.ReadDir(proc + "/fd")
		c.must(err)
		f.descriptors += len(open)
		memory, err := os.ReadFile(proc + "/status")
		c.must(err)
		f.privateKB += c.number(`^RssAnon:\s*(\d+)`, memory)
	}
	status, err := c.client.Status(c.Context())
	c.must(err)
	answer, err := http.Get(strings.TrimSuffix(status.Web.URL, "/") + "/metrics")
	c.must(err)
	defer answer.Body.Close()
	metrics, err := io.ReadAll(answer.Body)
	c.must(err)
	f.goroutines = c.number(`^torsion_process_goroutines (\d+)`, metrics)
	return f
}
