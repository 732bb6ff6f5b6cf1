package sched

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func (r *rig) close(c Closure, hosts string) {
	for _, name := range spec.ExpandHosts(hosts) {
		n := r.Cluster.nodes[r.policy.index[name]].Node
		n.Closure = c
		r.Cluster.SetNode(name, n)
	}
}

func (r *rig) wantDemand(want string) Demand {
	r.t.Helper()
	d := r.Demand(r.now)
	var woken []string
	for _, name := range slices.Sorted(maps.Keys(d.Now)) {
		if r.Cluster.nodes[r.policy.index[name]].Closure.Kind == Asleep {
			woken = append(woken, name)
		}
	}
	if got := strings.Join(woken, " "); got != want {
		r.t.Fatalf("it would wake %q, want %q", got, want)
	}
	return d
}

// sleepyRig has n1 to n5 asleep, and n6 on.
func sleepyRig(t *testing.T, more string) *rig {
	r := newRig(t, `'nodes': {'n[1-6]': {'np': 2}}, 'power': {'wakeTime': 100, 'idleTime': 600}`+more)
	r.close(Closure{Kind: Asleep}, "n[1-5]")
	return r
}

func TestANodeThatDrainsTakesOnlyJobsThatEndInTime(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4}}`)
	r.placed("walltime=1000")
	r.close(Closure{Kind: Draining}, "n1")
	for _, c := range [][2]string{{"walltime=1001", "waits"}, {"", "waits"}, {"walltime=1000", "n1:1"}} {
		if got := r.placed(c[0]); got != c[1] {
			t.Errorf("%q: %s, want %s", c[0], got, c[1])
		}
	}
	r.wantWhy(2, "it would overlap the reboot of n1, which should be over by Wed Oct 14 18:21:40 2026")
	if got := r.estimate(3); got != 1000+RebootTime {
		t.Errorf("the estimate is %d", got)
	}
}

func TestASuspendedJobResumesOnANodeThatDrains(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 1}}`)
	j := r.job("walltime=1000")
	r.Cluster.Start(&Run{ID: j.ID, Request: j.Request, Shares: []Share{{Node: "n1", Procs: 1}}, Started: r.now, Suspended: r.now, Yielded: true})
	r.close(Closure{Kind: Draining}, "n1")
	if plan := r.pass(); len(plan.Resumes) != 1 {
		t.Error("it stays suspended, so the node never drains")
	}
}

func TestNoMoreNodesAreWokenThanJobsNeed(t *testing.T) {
	for _, c := range []struct {
		name, more string
		jobs       []string
		want       string
	}{
		{"a job that fits on the node that is on", "", []string{"nodes=1:ppn=2"}, ""},
		{"a wide job takes that node too", "", []string{"nodes=3:ppn=2"}, "n1 n2"},
		{"small jobs share", "", []string{"copies=5"}, "n1 n2"},
		{"even where the site spreads them", `, 'scheduler': {'nodeAllocation': 'spread'}`, []string{"copies=5"}, "n1 n2"},
		{"short jobs are done before a node could wake", "", []string{"copies=8 walltime=20"}, ""},
		{"a named node", "", []string{"nodes=n4"}, "n4"},
		{"a limit holds the rest back", `, 'queues': {'batch': {'maxRunning': 3}}`, []string{"copies=50"}, "n1"},
		{"a stopped queue", `, 'queues': {'stopped': {}}`, []string{"queue=stopped copies=50"}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := sleepyRig(t, c.more)
			r.submit(c.jobs...)
			r.settle()
			r.wantDemand(c.want)
		})
	}
}

func TestJobsArePlannedWithTheTimeToWake(t *testing.T) {
	r := sleepyRig(t, "")
	r.submit("nodes=6:ppn=2 walltime=500")
	r.wantWhy(1, "it needs nodes that were switched off to save power: n1, n2, n3, n4 and 1 more; they can be up by Wed Oct 14 18:01:40 2026")
	if got := r.estimate(1); got != 100 {
		t.Errorf("the estimate is %d", got)
	}
	if long, short := r.placed("walltime=101"), r.placed("walltime=100"); long != "waits" || short != "n6:1" {
		t.Errorf("meanwhile a long job gets %s, and a short one %s", long, short)
	}
}

func TestNodesAreWokenJustInTimeForAReservedStart(t *testing.T) {
	r := sleepyRig(t, "")
	r.submit("nodes=1:ppn=2 walltime=1000", "nodes=6:ppn=2")
	r.settle()
	if d := r.wantDemand(""); d.Due != r.now+900 {
		t.Errorf("due after %d", d.Due-r.now)
	}
	r.now += 900
	r.wantDemand("n1 n2 n3 n4 n5")
}

func TestOnlyAReservationForSomebodyWakesItsNodes(t *testing.T) {
	r := sleepyRig(t, "")
	r.reserve("maintenance", 1000, 9000, spec.Admission{}, "n1")
	r.reserve("course", 1000, 9000, spec.Admission{Users: []string{"bob"}}, "n[2-3]")
	r.now = r.wantDemand("").Due
	if r.now != r.epoch+900 {
		t.Errorf("due after %d", r.now-r.epoch)
	}
	r.now = r.wantDemand("n2 n3").Due
	r.wantDemand("")
}

// BenchmarkDemand is the worst case: a large cluster asleep, and an array that fills it.
func BenchmarkDemand(b *testing.B) {
	r := newRig(b, `'nodes': {'n[1-1000]': {'np': 64}}, 'power': {'wakeTime': 100}`)
	r.close(Closure{Kind: Asleep}, "n[1-1000]")
	r.submit("copies=100000 walltime=3600")
	for b.Loop() {
		d := r.Demand(r.now)
		b.ReportMetric(float64(len(d.Now)), "woken")
		b.ReportMetric(float64(d.Rest), "s-of-rest")
	}
}
