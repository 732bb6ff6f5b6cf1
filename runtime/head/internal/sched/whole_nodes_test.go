package sched

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const unevenNodes = `'nodes': {'big': {'np': 16}, 'gpu': {'np': 4, 'gpus': 2}, 'small[1-2]': {'np': 8}}`

func TestWholeNodesAreChargedWhole(t *testing.T) {
	const priced = `, 'scheduler': {'charge': {'proc': 1, 'gpu': 8}}`
	for _, c := range []struct {
		settings, job string
		want          float64
	}{
		{"", "nodes=small1 exclusive", 8},
		{"", "nodes=small1 naccesspolicy=singlejob", 8},
		{"", "select=2:ncpus=5 place=scatter:excl", 24},
		{"", "nodes=small1 naccesspolicy=singleuser", 1},
		{priced, "nodes=1:gpus=1 exclusive", 20},
		{`, 'qos': {'whole': {'exclusive': true}}, 'queues': {'batch': {'qos': 'whole'}}`, "nodes=big", 16},
		{`, 'scheduler': {'nodeAccess': 'singleJob'}`, "nodes=big exclusive", 1},
	} {
		r := newRig(t, unevenNodes+`, 'accounts': {'x': {'budget': {'hours': 100, 'period': 'once'}}}`+c.settings)
		r.submit("account=x walltime=1:00:00 " + c.job)
		r.wantStarts(0)
		if spent := r.Usage.Past.Spent(r.policy, "x", r.now) / 3600; spent != c.want {
			t.Errorf("%s%s cost %v, want %v", c.job, c.settings, spent, c.want)
		}
	}
}

func TestWholeNodesCountAgainstALimit(t *testing.T) {
	r := newRig(t, unevenNodes+`, 'users': {'alice': {'limits': {'procs': 10}}}`)
	r.submit("ncpus=5 exclusive walltime=60", "exclusive walltime=60")
	r.pass()
	r.wantWhy(2, "user alice has 8 processors running, and a limit of 10 processors; this job would add 4 processors")
	r.wantStarts(0, 60)

	err := r.Impossible(r.now, r.job("nodes=big exclusive").Request)
	if err == nil || !strings.Contains(err.Error(), "asks for 16 processors, since it takes whole nodes") {
		t.Errorf("a node beyond the limit: %v", err)
	}
	if err := r.Impossible(r.now, r.job("exclusive").Request); err != nil {
		t.Errorf("a job that the smaller nodes can take: %v", err)
	}
}

func TestNoWholeNodesPassALimitOrBudget(t *testing.T) {
	shapes := []string{"procs=1", "procs=9", "nodes=2", "nodes=1:gpus=1", "nodes=1:ppn=6"}
	rapid.Check(t, func(t *rapid.T) {
		budget, limit := rapid.IntRange(1, 100).Draw(t, "budget"), rapid.IntRange(1, 36).Draw(t, "limit")
		r := newRig(t, fmt.Sprintf(`%s, 'scheduler': {'charge': {'proc': 1, 'gpu': 8}},
			'accounts': {'x': {'limits': {'procs': %d}, 'budget': {'hours': %d, 'period': 'once'}}}`, unevenNodes, limit, budget))
		for range rapid.IntRange(1, 12).Draw(t, "jobs") {
			r.submit(fmt.Sprintf("account=x %s %s walltime=%d", rapid.SampledFrom(shapes).Draw(t, "shape"),
				rapid.SampledFrom([]string{"", "exclusive"}).Draw(t, "access"), rapid.IntRange(1, 7200).Draw(t, "walltime")))
			r.runFor(Time(rapid.IntRange(0, 3600).Draw(t, "pause")))
			if taken := r.Usage.Past.Spent(r.policy, "x", r.now) + r.Cluster.Committed("x"); taken > float64(budget)*3600 {
				t.Fatalf("%v hours of %d are spent or reserved", taken/3600, budget)
			}
			if held := 36 - r.Cluster.idle; held > limit {
				t.Fatalf("%d processors are held under a limit of %d", held, limit)
			}
		}
	})
}
