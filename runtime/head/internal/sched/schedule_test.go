package sched

import (
	"fmt"
	"strings"
	"testing"
)

// The starts are Maui 3.3.2's, but for the first two cases. There Maui lets a short job take
// nodes that an earlier one could use, and this scheduler gives textbook EASY and best fit.
func TestBackfillVectorB1(t *testing.T) {
	for settings, want := range map[string][]Time{
		`'policy': 'easy'`:      {0, 6000, 18000, 0, 9000, 0, 9000},
		`'backfill': 'bestFit'`: {0, 6000, 20400, 2400, 9000, 2400, 0},
		`'reservationDepth': 2`: {0, 6000, 9000, 12000, 12000, 0, 1200},
		`'policy': 'fcfs'`:      {0, 6000, 9000, 12000, 12000, 12000, 12000},
		`'reservationDepth': 0`: {0, 6000, 18000, 0, 9000, 0, 9000},
	} {
		for _, nodes := range []string{`'n[1-10]': {'np': 1}`, `'pool': {'np': 10}`} {
			t.Run(settings+nodes, func(t *testing.T) {
				r := newRig(t, `'nodes': {`+nodes+`}, 'scheduler': {`+settings+`}`)
				for i, procs := range []int{6, 8, 9, 2, 3, 1, 4} {
					r.submit(fmt.Sprintf("procs=%d walltime=%d", procs, []int{6000, 3000, 3000, 18000, 7200, 1200, 2400}[i]))
				}
				r.wantStarts(want...)
			})
		}
	}
}

func TestWideJobIsNotStarvedBySmallOnes(t *testing.T) {
	r := newRig(t, eightProcs)
	r.submit("walltime=300")
	r.settle()
	r.submit("nodes=2:ppn=4 walltime=100", "walltime=1000")
	r.wantWhy(2, "it needs 8 processors and the nodes that suit it have 7 processors free; busy: n1")
	r.wantWhy(3, "starting it now would delay job 2, which is ahead of it and has reserved n1 from Wed Oct 14 18:05:00 2026")
	for range 60 {
		r.submit("user=bob walltime=70")
		r.runFor(10)
	}
	if r.starts[2] != 300 || r.starts[4] != 0 {
		t.Errorf("the wide job started at %d and the first small one at %d, want 300 and 0", r.starts[2], r.starts[4])
	}
}

func TestJobWithoutAWalltimeNeverPassesAReservedOne(t *testing.T) {
	r := newRig(t, eightProcs)
	r.submit("procs=4", "procs=8", "procs=1", "procs=1 walltime=10")
	r.wantStarts(0, -1, -1, 0)
	if got := r.estimate(2); got+r.epoch < Unknown {
		t.Errorf("job 2 is expected at %d, want no date", got)
	}
}

func TestKeepReservations(t *testing.T) {
	for keep, want := range map[bool][]Time{false: {0, 200, 100}, true: {0, 100, 200}} {
		r := newRig(t, eightProcs+fmt.Sprintf(`, 'scheduler': {'keepReservations': %t}`, keep))
		r.submit("procs=8 walltime=100", "procs=8 walltime=100")
		r.settle()
		r.submit("procs=8 walltime=100 p=500")
		r.wantStarts(want...)
	}
}

func TestJobWhoseNodesAreDownWaitsAndBlocksNobody(t *testing.T) {
	r := newRig(t, eightProcs+`, 'scheduler': {'policy': 'fcfs'}, 'queues': {'stopped': {}}`)
	r.setUp("n2", false)
	r.submit("nodes=2 walltime=10", "walltime=10", "queue=stopped")
	r.runFor(50)
	r.wantWhy(1, "nodes that it needs are down or offline: n2")
	r.wantWhy(3, "queue stopped is stopped")
	r.setUp("n2", true)
	r.wantStarts(50, 0, -1)
}

func TestFCFSNamesTheJobAhead(t *testing.T) {
	r := newRig(t, eightProcs+`, 'scheduler': {'policy': 'fcfs'}`)
	r.submit("walltime=100", "procs=8 walltime=100", "walltime=10")
	r.settle()
	r.wantWhy(3, "job 2 is ahead of it, and the fcfs policy starts jobs strictly in order")
}

func TestArrayIsOneEntry(t *testing.T) {
	r := newRig(t, eightProcs)
	r.submit("copies=1000000 procs=3 walltime=10", "procs=2 walltime=10")
	r.pass()
	r.wantOrder(1, 1, 2)
}

func TestPlacement(t *testing.T) {
	const nodes = `'nodes': {'n[1-2]': {'np': 4, 'mem': '8gb', 'properties': ['general']}, 'n3': {'np': 8, 'mem': '64gb', 'gpus': 2},
		'n4': {'np': 2, 'mem': '4gb'}, 'login': {'np': 16, 'timeshared': true}}`
	for _, c := range []struct{ config, jobs, want string }{
		{"", "nodes=2:ppn=2", "n1:2+n2:2"},
		{"", "procs=6", "n1:4+n2:2"},
		{"", "select=3:ncpus=2", "n1:4+n2:2"},
		{"", "mem=6gb|mem=6gb|mem=9gb|", "n1:1|n2:1|n3:1|n1:1"},
		{"", "gpus=1|gpus=1|gpus=1", "n3:1|n3:1|waits"},
		{"", "nodes=1:ppn=2+n1:ppn=3", "n2:2+n1:3"},
		{"", "nodes=n2:ppn=2+n2", "n2:3"},
		{"", "nodes=1:general+3:ppn=2", "n1:1+n2:2+n3:2+n4:2"},
		{"", "nodes=n2:ppn=1|nodes=1:general+2:ppn=4", "n2:1|n2:1+n1:4+n3:4"},
		{"", "|exclusive|", "n1:1|n2:1|n1:1"},
		{"", "exclusive|", "n1:1|n2:1"},
		{"", "naccesspolicy=singleuser|user=bob|", "n1:1|n2:1|n1:1"},
		{`'queues': {'batch': {'neednodes': ['general']}}`, "procs=8|", "n1:4+n2:4|waits"},
		{`'queues': {'batch': {'hosts': ['n[3-4]']}}`, "nodes=2", "n3:1+n4:1"},
		{`'scheduler': {'packNodes': true}`, "nodes=4|nodes=2:ppn=2", "n1:4|n2:2+n3:2"},
		{`'scheduler': {'nodeAllocation': 'last'}`, "||", "n4:1|n4:1|n3:1"},
		{`'scheduler': {'nodeAllocation': 'smallest'}`, "|ncpus=3|mem=5gb", "n4:1|n1:3|n1:1"},
		{`'scheduler': {'nodeAllocation': 'spread'}`, "ncpus=4|||", "n3:4|n1:1|n2:1|n3:1"},
		{`'scheduler': {'nodeAllocation': 'pack'}`, "ncpus=7||", "n3:7|n3:1|n4:1"},
		{`'scheduler': {'nodeAccess': 'singleUser'}`, "|user=bob|", "n1:1|n2:1|n1:1"},
		{`'scheduler': {'nodeAccess': 'singleJob'}`, "|", "n1:1|n2:1"},
		{`'nodes': {'p[1-2]': {'np': 4, 'partition': 'new'}}`, "partition=new|procs=17|nodes=2:ppn=3", "p1:1|n1:4+n2:4+n3:8+n4:1|p1:3+p2:3"},
		{`'nodes': {'p1': {'np': 1, 'partition': 'new'}}, 'users': {'bob': {'partitions': ['new']}}`, "user=bob|user=bob", "p1:1|waits"},
	} {
		r := newRig(t, strings.TrimSuffix(nodes+","+c.config, ","))
		var got []string
		for text := range strings.SplitSeq(c.jobs, "|") {
			got = append(got, r.placed(text))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s\n%q go to %q, want %q", c.config, c.jobs, strings.Join(got, "|"), c.want)
		}
	}
}

func TestImpossibleJobsAreToldWhy(t *testing.T) {
	r := newRig(t, `'nodes': {'n[1-2]': {'np': 8, 'mem': '8gb', 'properties': ['general']}, 'g1': {'np': 2, 'mem': '64gb', 'gpus': 2, 'partition': 'gpu'},
		'login': {'np': 64, 'timeshared': true}}, 'gres': {'matlab': 2}, 'queues': {'general': {'neednodes': ['general']}},
		'accounts': {'x': {'budget': {'hours': 1}}}, 'users': {'bob': {'limits': {'nodes': 1}}}`)
	r.setUp("n1", false)
	for text, want := range map[string]string{
		"nodes=2:ppn=8":              "<nil>",
		"nodes=1:ppn=24":             "no node has 24 processors (ppn); the most on a node is 8",
		"nodes=1:bigmem":             "no node has the name or property bigmem",
		"nodes=login":                "node login is timeshared and takes no jobs",
		"nodes=3:ppn=4":              "the job asks for 3 nodes with 4 processors each, and the cluster has 2",
		"procs=19":                   "the job asks for 19 times 1 processor, and the nodes have room for 18",
		"procs=18":                   "a job stays within one partition, and none that it may use (DEFAULT, gpu) can hold it",
		"gpus=3":                     "no node has 3 GPUs; the most on a node is 2",
		"mem=9gb queue=general":      "no node has 9gb of memory (mem); the most on a node for queue general (neednodes general) is 8gb",
		"ncpus=4 mem=9gb":            "no node has 4 processors and 9gb of memory all at once",
		"nodes=g1 queue=general":     "there is no node with g1 for queue general (neednodes general)",
		"nodes=2:general+1:general":  "there are not enough nodes for all parts of the request at once",
		"gres=matlab:3":              "the job asks for 3 of matlab, and the cluster has 2",
		"gres=matlab:2%matlab":       "the job asks for 3 of matlab, and the cluster has 2",
		"software=stata":             "the cluster has no counted resource stata; it has: matlab",
		"gres=2":                     `"2" is not a list of resources such as matlab:2%stata`,
		"partition=old":              "partition old does not exist or is closed to this job; it may use: DEFAULT, gpu",
		"advres=maint":               "there is no reservation maint",
		"account=x":                  "account x has a budget of 1 processor-hour: give the job a walltime",
		"account=x walltime=2:00:00": "account x has a budget of 1 processor-hour, and the job alone asks for 2 processor-hours",
		"user=bob procs=9":           "user bob has a limit of 1 node, and the job alone needs 2",
	} {
		if got := fmt.Sprint(r.Impossible(r.now, r.job(text).Request)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
	auto := newRig(t, `'nodes': {'n1': {'np': 'auto'}}`)
	if err := auto.Impossible(auto.now, auto.job("ncpus=512 mem=9tb").Request); err != nil {
		t.Errorf("a node of unknown size refuses a job: %v", err)
	}
}

func TestGaps(t *testing.T) {
	r := newRig(t, eightProcs)
	r.submit("ncpus=2 walltime=600", "procs=7 walltime=100")
	r.settle()
	var got []string
	for _, gap := range Forecast(r.now, r.Snapshot, r.policy).Gaps(r.job("").Request, false) {
		got = append(got, fmt.Sprint(min(gap.Length, 9999), gap.Shares))
	}
	if want := "600 [{n1 2 0  <nil>} {n2 4 0  <nil>}], 9999 [{n2 1 0  <nil>}]"; strings.Join(got, ", ") != want {
		t.Errorf("the gaps are %v, want %s", got, want)
	}
}
