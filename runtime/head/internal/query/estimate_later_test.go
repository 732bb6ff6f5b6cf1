package query

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestAnElementOfAnArrayThatJoinsLaterHasItsOwnEstimate(t *testing.T) {
	const afterParent = `"depends": [{"type": "afterok", "on": "0"}]`
	afterAnHour := fmt.Sprintf(`"after": %q`, newCluster(t).now.Add(time.Hour).Format(time.RFC3339))
	for _, test := range []struct {
		array string
		hours map[int]time.Duration // by index
	}{
		{afterParent, map[int]time.Duration{1: 1, 4: 1, 5: 2, 20: 5, 40: 10}},
		{afterParent + `, "slotLimit": 2`, map[int]time.Duration{2: 1, 3: 2, 20: 10}},
		{afterAnHour, map[int]time.Duration{1: 1, 20: 5}},
	} {
		c := newCluster(t)
		c.submit(wholeClusterForAnHour)
		id := c.submit(`{"indices": "1-40", "resources": {"walltime": 3600}, ` + test.array + `}`)
		v := c.view()
		for index, hours := range test.hours {
			o, err := Outlook(v, operator, id.Element(index), c.now)
			c.must(err)
			if wait := o.Estimate.Start.Sub(c.now); wait.Round(time.Minute) != hours*time.Hour {
				t.Errorf("%s: element %d starts in %v (%s), want %d hours", test.array, index, wait, o.Estimate.Basis, hours)
			}
		}
	}
}

// The parent, job 0, has the whole cluster for an hour.
func TestAJobThatJoinsLaterIsGivenNoStartThatItCannotHave(t *testing.T) {
	const child = `"depends": [{"type": "afterok", "on": "0"}]`
	after := func(wait time.Duration) string {
		return fmt.Sprintf(`"after": %q`, newCluster(t).now.Add(wait).Format(time.RFC3339))
	}
	pass := func(c *cluster, d time.Duration) {
		c.now = c.now.Add(d)
		c.machine.Advance(c.now)
	}
	maintenance := func(c *cluster) {
		ask := &api.NewReservation{Start: c.now.Add(90 * time.Minute), End: c.now.Add(3 * time.Hour), Reserved: spec.Reserved{Hosts: []string{"n1", "n2"}}}
		_, err := c.machine.Reserve(operator, ask)
		c.must(err)
	}
	for _, test := range []struct {
		name, job string
		then      func(*cluster)
		wait      time.Duration
	}{
		{"its own start time is later", child + ", " + after(5*time.Hour), func(*cluster) {}, 5 * time.Hour},
		{"the parent is past its walltime", child, func(c *cluster) { pass(c, 2*time.Hour) }, 0},
		{"the parent is suspended", child, func(c *cluster) {
			for _, node := range []string{"n2", "n1"} {
				c.machine.Progress(node, link.Progress{Key: link.Key{Job: job.NewID(0), Attempt: 1}, Stage: job.Running})
			}
			pass(c, 20*time.Minute)
			c.must(c.machine.Signal(operator, job.NewID(0), "suspend"))
			pass(c, 2*time.Hour)
		}, 40 * time.Minute},
		{"maintenance follows the parent", child, maintenance, 3 * time.Hour},
		{"its start time is during maintenance", after(2 * time.Hour), maintenance, 3 * time.Hour},
	} {
		c := newCluster(t)
		c.submit(wholeClusterForAnHour)
		id := c.submit(`{"resources": {"walltime": 3600}, ` + test.job + `}`)
		test.then(c)
		o, err := Outlook(c.view(), operator, id, c.now)
		c.must(err)
		if e, want := o.Estimate, c.now.Add(test.wait); !e.Start.Equal(want) || !e.Likely.Equal(want) {
			t.Errorf("%s: it starts in %v, and probably in %v; want %v", test.name, e.Start.Sub(c.now), e.Likely.Sub(c.now), test.wait)
		}
	}
}

func TestAnEstimateGivesAwayNoHiddenJob(t *testing.T) {
	for _, open := range []bool{true, false} {
		c := newCluster(t)
		site := config()
		site.Server.QueryOtherJobs = open
		c.machine.Revise(api.Source{}, state.Overlay{InForce: site})
		parent := c.submit(wholeClusterForAnHour)
		bob := user("bob")
		child := &api.Submission{WorkDir: "/", Options: job.Options{Name: "job"}}
		c.must(json.Unmarshal(fmt.Appendf(nil, `{"depends": [{"type": "afterany", "on": "%s"}]}`, parent), child))
		id, err := c.machine.Submit(bob, bob.User, child, nil)
		c.must(err)
		o, err := Outlook(c.view(), bob, id, c.now)
		c.must(err)
		if o.Estimate.Start.IsZero() == open {
			t.Errorf("with queryOtherJobs %v, the estimate is %+v", open, o.Estimate)
		}
	}
}
