package sched

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

const pricedCluster = `'nodes': {
		'cheap': {'np': 8, 'gpus': 4, 'gpuType': 't4', 'properties': ['old'], 'resources': {'fpga': 2, 'scratch': '1tb'}},
		'dear': {'np': 8, 'gpus': 4, 'gpuType': 'H100', 'resources': {'scratch': '1tb'}},
		'mixed': {'np': 8, 'gpus': 2, 'gpuType': ['t4', 'h100']}},
	'gres': {'matlab': 4},
	'queues': {'batch': {'allowQOS': ['rush', 'free']}, 'half': {'chargeFactor': 0.5, 'allowQOS': ['rush']}},
	'qos': {'rush': {'chargeFactor': 3}, 'free': {'chargeFactor': 0}},
	'scheduler': {'charge': {'proc': 1, 'gpu': 8, 'gpuTypes': {'H100': 20}, 'mem': 0.1, 'resources': {'fpga': 4, 'scratch': 0.01, 'matlab': 5}}}`

func withBudget(hours int) string {
	return fmt.Sprintf(`%s, 'accounts': {'x': {'budget': {'hours': %d, 'period': 'once'}}}`, pricedCluster, hours)
}

func TestRates(t *testing.T) {
	for text, want := range map[string]struct{ waiting, running float64 }{
		"procs=3":                               {3, 3},
		"mem=3gb":                               {1.3, 1.3},
		"nodes=1:gpus=4:t4":                     {33, 33},
		"nodes=1:gpus=4:h100":                   {81, 81},
		"nodes=1:gpus=4":                        {81, 33},
		"nodes=1:gpus=4:old":                    {33, 33},
		"nodes=dear:gpus=1":                     {21, 21},
		"nodes=mixed:gpus=2":                    {41, 29},
		"nodes=1:fpga=2 software=matlab":        {14, 14},
		"nodes=2 gres=scratch:100gb":            {4, 4},
		"procs=12 gres=scratch:100gb":           {13, 14},
		"procs=2 queue=half":                    {1, 1},
		"nodes=1:gpus=1:t4 queue=half qos=rush": {13.5, 13.5},
		"nodes=1:gpus=1 qos=free":               {0, 0},
	} {
		r := newRig(t, pricedCluster)
		r.submit(text)
		r.pass()
		run, started := r.Cluster.runs.Min()
		if !started {
			t.Fatalf("%s waits: %v", text, r.jobs[1].Flaw)
		}
		if waiting := r.jobs[1].Rate(); waiting != want.waiting || run.Rate() != want.running {
			t.Errorf("%s costs %v while it waits and then %v, want %v", text, waiting, run.Rate(), want)
		}
	}
}

func TestABudgetPaysForGPUs(t *testing.T) {
	r := newRig(t, withBudget(50))
	r.submit("account=x nodes=1:gpus=4:t4 walltime=1:00:00", "account=x nodes=1:gpus=1:h100 walltime=1:00:00", "account=x nodes=1:gpus=2:h100 qos=free walltime=1:00:00")
	r.pass()
	r.wantWhy(2, "account x has 17 charged hours left of its budget of 50 charged hours, and this job needs 21 charged hours")
	r.wantStarts(0, -1, 0)
	if spent := r.Usage.Past.Spent(r.policy, "x", r.now); spent != 33*3600 {
		t.Errorf("spent %v hours, want 33", spent/3600)
	}
}

func TestADearJobDoesNotHideACheapOne(t *testing.T) {
	r := newRig(t, withBudget(30))
	r.submit("account=x procs=8 walltime=2:00:00", "account=x nodes=1:gpus=1 walltime=1:00:00", "account=x nodes=1:gpus=1:t4 walltime=1:00:00")
	r.wantStarts(0, -1, 0)
}

func TestFairshareCountsPricesUnlessToldOtherwise(t *testing.T) {
	for setting, want := range map[string]float64{"": 90, `, 'fairshare': {'charge': 'procs'}`: 50} {
		r := newRig(t, `'nodes': {'n': {'np': 2, 'gpus': 1}}, 'scheduler': {'charge': {'proc': 1, 'gpu': 8}`+setting+`}`)
		r.submit("nodes=1:gpus=1 walltime=600", "user=bob walltime=600")
		for _, when := range []string{"while they run", "after their end"} {
			r.runFor(400)
			shares := r.Usage.Past.Shares(r.now, r.Cluster)
			if got := shares.Percent(Subject{User, "alice"}); got != want {
				t.Errorf("with %q alice has %v%% %s, want %v%%", setting, got, when, want)
			}
		}
	}
}

func TestNoMixOfJobsPassesABudget(t *testing.T) {
	shapes := []string{
		"procs=3", "mem=5gb", "nodes=1:gpus=1", "nodes=1:gpus=2", "nodes=2:gpus=1:h100", "nodes=1:gpus=1:t4", "procs=12 gres=scratch:100gb", "software=matlab",
	}
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(1, 200).Draw(t, "budget")
		r := newRig(t, withBudget(budget))
		for range rapid.IntRange(1, 12).Draw(t, "jobs") {
			r.submit(fmt.Sprintf("account=x %s %s walltime=%d", rapid.SampledFrom(shapes).Draw(t, "shape"),
				rapid.SampledFrom([]string{"", "queue=half", "qos=rush"}).Draw(t, "factor"), rapid.IntRange(1, 7200).Draw(t, "walltime")))
			r.runFor(Time(rapid.IntRange(0, 3600).Draw(t, "pause")))
			if taken := r.Usage.Past.Spent(r.policy, "x", r.now) + r.Cluster.Committed("x"); taken > float64(budget)*3600 {
				t.Fatalf("%v hours of %d are spent or reserved", taken/3600, budget)
			}
		}
	})
}
