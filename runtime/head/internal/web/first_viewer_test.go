package web

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// until asks for a page again, as a browser does, until it has the text.
func (c *cluster) until(path, text string) page {
	c.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		p := c.get(path)
		if strings.Contains(p.text(), text) || time.Now().After(deadline) {
			return p.says(text)
		}
	}
}

// rowsAndCounts leaves out what depends on the clock.
var rowsAndCounts = regexp.MustCompile(`<td class="id">.*|<h2>.*|<p class="pager">.*`)

func TestTheFirstViewerOfALongQueueSeesTheSameJobs(t *testing.T) {
	c := newCluster(t, time.Now(), `{"server": {"queryOtherJobs": false, "operators": ["otto"]}, "nodes": {"n[1-2]": {"np": 4}},
		"queues": {"long": {"enabled": true, "started": true}}}`)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 700 {
		indices := ""
		if i%97 == 0 {
			indices = `"indices": "1-5",`
		}
		c.submit(fmt.Sprint("user", random.IntN(3)), fmt.Sprintf(`{%s "queue": %q, "resources": {"nodes": "1:ppn=%d", "walltime": 3600}, "hold": %t}`,
			indices, []string{"batch", "long"}[random.IntN(2)], 1+random.IntN(4), random.IntN(3) == 0))
	}
	c.turn()
	for _, viewer := range []*cluster{c.as("otto"), c.as("user1")} {
		for _, path := range []string{"/jobs", "/jobs?show=eligible", "/jobs?show=blocked", "/jobs?show=blocked&queue=long", "/jobs?why=held"} {
			c.site.listedAtOnce = listedAtOnce
			c.site.lists = shared[searchable]{}
			want := rowsAndCounts.FindAllString(viewer.get(path).Body.String(), -1)
			c.site.listedAtOnce = 100
			c.site.lists = shared[searchable]{renewing: true}
			if got := rowsAndCounts.FindAllString(viewer.get(path).Body.String(), -1); !slices.Equal(got, want) {
				t.Errorf("%s has\n%q\nwant\n%q", path, got, want)
			}
		}
	}
	otto := c.as("otto")
	otto.get("/jobs?show=eligible&queue=long").says("being listed")
	otto.get("/jobs?show=eligible&page=2").says("being listed")
	c.site.lists = shared[searchable]{}
	otto.get("/jobs?q=user2").says("being listed").omits("No eligible job")
	otto.until("/jobs?show=eligible&page=2", "101–200").omits("being listed")
}

func TestListsThatNobodyWatchesAreReleased(t *testing.T) {
	c := mixed(t, "")
	c.get("/jobs")
	must(t, c.site.Sample(c.store))
	if c.site.lists.last == nil {
		t.Fatal("the lists were dropped just after a visit")
	}
	c.site.lists.began = time.Now().Add(-time.Hour)
	must(t, c.site.Sample(c.store))
	if c.site.lists.last != nil {
		t.Error("an hour after the last visit, the lists still keep its view in memory")
	}
}

func TestASlowEstimateComesWithALaterUpdate(t *testing.T) {
	c := newCluster(t, time.Now(), `{"nodes": {"n1": {"np": 1}}}`)
	for range 20 {
		c.submit("bob", `{"resources": {"walltime": 3600}}`)
	}
	c.turn()
	c.get("/jobs/19").says("if every job uses its whole walltime", "Likely to start")
	c.site.estimateEffort = 1000
	c.get("/jobs/19").says("being estimated").omits("Expected", "Likely")
	c.until("/jobs/19", "if every job uses its whole walltime").says("Likely to start").omits("being estimated")
}
