package sched

import (
	"fmt"
	"slices"
	"testing"
)

const oneSlot = `'nodes': {'n1': {'np': 1}}`

func TestUsersTakeTurnsUnlessTheSiteHasItsOwnPolicy(t *testing.T) {
	turns, arrival := []int64{1, 4, 2, 5, 3}, []int64{1, 2, 3, 4, 5}
	for config, want := range map[string][]int64{
		`'users': {}`:                                        turns,
		`'scheduler': {'weights': {'qos': 3}}`:               turns,
		`'users': {'*': {'fairshare': {'cap': 100}}}`:        turns,
		`'scheduler': {'policy': 'easy'}`:                    arrival,
		`'scheduler': {'policy': 'fcfs'}`:                    arrival,
		`'scheduler': {'weights': {'job': 0}}`:               arrival,
		`'scheduler': {'weights': {'fairshare': 0}}`:         arrival,
		`'scheduler': {'weights': {'procs': 1}}`:             arrival,
		`'scheduler': {'maxWait': 60}`:                       arrival,
		`'users': {'alice': {'fairshare': {'floor': 100}}}`:  arrival,
		`'groups': {'users': {'fairshare': {'target': 50}}}`: arrival,
		`'users': {'alice': {'priority': 1}}`:                arrival,
	} {
		r := newRig(t, oneSlot+","+config)
		r.submit("walltime=10 waited=900", "walltime=11 waited=900", "walltime=12 waited=900", "user=bob walltime=10", "user=bob walltime=10")
		r.runFor(hour)
		if !slices.Equal(r.order, want) {
			t.Errorf("%s: jobs started in the order %v, want %v", config, r.order, want)
		}
	}
}

func TestArraysOfTwoUsersShareTheCluster(t *testing.T) {
	r := newRig(t, `'nodes': {'n[1-3]': {'np': 4}}`)
	r.submit("copies=100000 walltime=1000 p=1023 waited=90000")
	r.runFor(10)
	r.submit("user=bob copies=100000 ncpus=2 walltime=70")
	r.runFor(5000)
	if alice, bob := r.Cluster.held["alice"].procs, r.Cluster.held["bob"].procs; alice != 6 || bob != 6 {
		t.Errorf("alice has %d processors and bob %d, want 6 each", alice, bob)
	}
}

func TestGPUsAndWholeNodesCountInAShare(t *testing.T) {
	for _, flood := range []string{"nodes=1:gpus=1", "nodes=1:g exclusive"} {
		r := newRig(t, `'nodes': {'c1': {'np': 8}, 'g[1-2]': {'np': 8, 'gpus': 1, 'properties': ['g']}}`)
		r.submit("user=bob nodes=c1:ppn=4 walltime=9000", flood+" walltime=500")
		r.submit(flood+" walltime=100", flood+" copies=50 walltime=100")
		r.runFor(10)
		r.submit("user=bob walltime=10 " + flood)
		r.runFor(1000)
		if start, started := r.starts[5]; !started || start > 200 {
			t.Errorf("behind %q bob's job started at %d (%v)", flood, start, started)
		}
	}
}

func TestOwnPriorityOrdersOnlyOnesOwnJobs(t *testing.T) {
	for config, want := range map[string][]int64{
		`'users': {}`:                          {1, 3, 4, 2},
		`'scheduler': {'policy': 'easy'}`:      {1, 3, 2, 4},
		`'scheduler': {'policy': 'sjbf'}`:      {1, 3, 2, 4},
		`'scheduler': {'weights': {'job': 1}}`: {3, 1, 2, 4},
		`'scheduler': {'weights': {'job': 0}}`: {1, 2, 3, 4},
		`'scheduler': {'caps': {'job': 0}}`:    {1, 2, 3, 4},
	} {
		r := newRig(t, oneSlot+","+config)
		r.submit("user=bob walltime=10 waited=300", "walltime=10 waited=200", "walltime=10 p=1023 waited=100", "user=bob walltime=10")
		var listed []int64
		for _, place := range r.Ranking(r.now).Order(r.jobs[1:], 4) {
			listed = append(listed, int64(place+1))
		}
		r.runFor(hour)
		if !slices.Equal(r.order, want) || !slices.Equal(listed[:2], want[:2]) {
			t.Errorf("%s: jobs were listed as %v and started as %v, want %v", config, listed, r.order, want)
		}
	}
}

func TestSitesPrioritiesWinOverTurnsAndStillAge(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 2}}, 'queues': {'hi': {'priority': 5}}`)
	r.submit("walltime=9000")
	r.pass()
	r.submit("user=bob p=1023 walltime=10", "queue=hi walltime=400", "p=1023 walltime=10")
	r.runFor(390)
	r.submit("queue=hi walltime=10")
	r.runFor(100)
	r.wantOrder(1, 3, 2, 4, 5)
}

// Alice's small jobs backfill around her wide one, so at times she holds more than Bob.
func TestWideJobIsNotStarvedByTurns(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 8}}`)
	for i := range 8 {
		r.submit(fmt.Sprintf("user=bob walltime=%d", 100+30*i))
	}
	r.pass()
	r.submit("procs=8 walltime=100", "copies=100000 walltime=7", "user=bob copies=100000 walltime=300")
	r.runFor(hour)
	if r.starts[9] != 310 {
		t.Errorf("the wide job started at %d, want 310", r.starts[9])
	}
}
