package sched

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const namedNodesConfig = `'nodes': {'a1': {'np': 4}, 'f[1-2]': {'np': 4, 'resources': {'fpga': 2, 'scratch': '100gb'}}}, 'gres': {'lic': 2}`

func TestNamedResourcesArePlaced(t *testing.T) {
	for jobs, want := range map[string]string{
		"gres=fpga:2|gres=fpga|gres=fpga:2|":                    "f1:1 fpga=2|f2:1 fpga=1|waits|f1:1 ",
		"nodes=2:ppn=2 gres=scratch:60gb%lic|gres=scratch:41gb": "f1:2 scratch=60gb+f2:2 scratch=60gb|waits",
		"nodes=1:ppn=2:fpga=1+1":                                "f1:2 fpga=1+a1:1 ",
		"select=3:fpga=1:scratch=10gb":                          "f1:2 fpga=2:scratch=20gb+f2:1 fpga=1:scratch=10gb",
		"select=2:scratch=60gb":                                 "f1:1 scratch=60gb+f2:1 scratch=60gb",
		"procs=6 gres=fpga:2":                                   "f1:4 fpga=2+f2:2 fpga=2",
		"select=1:fpga=1+1:ncpus=2 gres=scratch:70gb":           "f1:3 fpga=1:scratch=70gb",
		"select=1:scratch=95gb+1 gres=scratch:10gb":             "f1:1 scratch=95gb+f2:1 scratch=10gb",
	} {
		r := newRig(t, namedNodesConfig)
		var got []string
		for text := range strings.SplitSeq(jobs, "|") {
			r.submit(text + " walltime=100")
			where := []string{"waits"}
			for _, start := range r.pass().Starts {
				where = nil
				for _, s := range start.Shares {
					where = append(where, fmt.Sprintf("%s:%d %s", s.Node, s.Procs, s.Named))
				}
			}
			got = append(got, strings.Join(where, "+"))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %s", jobs, got, want)
		}
	}
}

func TestEveryListOfGenericResourcesCounts(t *testing.T) {
	r := newRig(t, namedNodesConfig)
	for _, c := range []struct{ asked, extension, want string }{
		{"fpga:2", "GRES:lic", "fpga=2:lic=1"},
		{"fpga:2%lic", "GRES:fpga", "fpga=1:lic=1"},
		{"", "GRES:fpga+2;GRES:lic", "fpga=2:lic=1"},
	} {
		j := &job.Job{Owner: "alice", Asked: resource.List{Gres: c.asked}}
		j.Queue, j.Scheduling = "batch", pbs.ParseExtension(c.extension)
		j.Resources = j.Asked.WithDefaults(resource.List{Gres: "scratch:1gb"})
		if got := r.policy.Request(j); got.Named.String() != c.want || got.Flaw != nil {
			t.Errorf("gres=%s with x=%s takes %s (%v), want %s", c.asked, c.extension, got.Named, got.Flaw, c.want)
		}
	}
}

func TestTheOrderOfChunksDoesNotDecideWhetherAJobFits(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 2, 'resources': {'scratch': '800gb', 'ssd': '100gb', 'fpga': 1, 'tpu': 1}},
		'n2': {'np': 2, 'resources': {'scratch': '200gb', 'ssd': '100gb', 'fpga': 1}}}`)
	for _, chunks := range [][2]string{
		{"1:scratch=100gb", "1:scratch=800gb"},
		{"1:ncpus=2:scratch=100gb", "1:scratch=800gb"},
		{"1:ncpus=2:fpga=1", "1:tpu=1"},
		{"2:ssd=30gb", "2:ssd=70gb"},
	} {
		for _, text := range []string{chunks[0] + "+" + chunks[1], chunks[1] + "+" + chunks[0]} {
			if err := r.Impossible(r.now, r.job("select="+text).Request); err != nil {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func TestNamedResourcesAreRefusedWithTheCause(t *testing.T) {
	r := newRig(t, namedNodesConfig+`, 'users': {'bob': {'limits': {'resources': {'fpga': 1, 'scratch': '50gb', 'lic': 1}}}}`)
	for text, want := range map[string]string{
		"gres=fgpa":                          "the cluster has no counted resource fgpa; it has: fpga, lic, scratch",
		"select=1:fgpa=1":                    "the cluster has no counted resource fgpa; it has: fpga, lic, scratch",
		"gres=fpga:3":                        "no node has 3 of fpga; the most on a node is 2",
		"procs=2 gres=scratch:1tb":           "no node has 1tb of scratch; the most on a node is 100gb",
		"select=5:fpga=1":                    "the job asks for 5 times 1 processor and 1 of fpga, and the nodes have room for 4",
		"nodes=3 gres=fpga":                  "the job asks for 3 nodes with 1 processor and 1 of fpga each, and the cluster has 2",
		"gres=scratch:100":                   "scratch is a size: ask for it with a unit, such as 10gb",
		"nodes=1:fpga=1gb":                   "fpga is a count: ask for a whole number of it, not a size",
		"gres=lic:1kb":                       "lic is a count: ask for a whole number of it, not a size",
		"select=1:lic=1":                     "lic belongs to the whole cluster, not to a node: ask for it with gres=lic",
		"gres=gpus:2":                        "ask for GPUs with gpus=2, not with gres",
		"nodes=9 gres=scratch:1000pb":        "the request adds up to more than 1024pb of scratch",
		"user=bob nodes=2 gres=scratch:30gb": "user bob has a limit of 50gb of scratch, and the job alone asks for 60gb of scratch",
		"user=bob gres=lic:2":                "user bob has a limit of 1 of lic, and the job alone asks for 2 of lic",
		"user=bob procs=5 gres=fpga":         "user bob has a limit of 1 of fpga, and the job alone needs 2",
	} {
		if err := r.Impossible(r.now, r.job(text).Request); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestBackfillPlansNamedResources(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 8, 'resources': {'scratch': '100gb'}}}`)
	r.submit("gres=scratch:50gb walltime=100", "gres=scratch:80gb walltime=100",
		"gres=scratch:30gb walltime=500", "gres=scratch:30gb walltime=90", "gres=scratch:20gb walltime=500", "walltime=500")
	r.settle()
	r.wantWhy(2, "it needs 80gb of scratch and the nodes that suit it have 0b of scratch free; busy: n1")
	if second, third := r.estimate(2), r.estimate(3); second != 100 || third != 200 {
		t.Errorf("the estimates are %d and %d, want 100 and 200", second, third)
	}
	r.wantStarts(0, 100, 200, 0, 0, 0)
}

func TestPreemptionFreesNamedResourcesOnlyByRequeueing(t *testing.T) {
	for preemption, start := range map[string]Time{"requeue": 1, "suspend": 1000} {
		r := newRig(t, `'nodes': {'n1': {'np': 4, 'resources': {'fpga': 1}}}, 'qos': {'hi': {'preemptor': true}, 'low': {'preemptee': true}},
			'queues': {'hi': {'qos': 'hi'}, 'low': {'qos': 'low'}}, 'scheduler': {'preemption': '`+preemption+`'}`)
		r.submit("queue=low walltime=1000", "queue=low gres=fpga walltime=1000")
		r.settle()
		r.submit("queue=hi gres=fpga walltime=10")
		r.runFor(2000)
		if r.starts[1] != 0 || r.starts[3] != start {
			t.Errorf("%s: the starts are %v, want job 1 left alone and job 3 at %d", preemption, r.starts, start)
		}
	}
}

func TestLimitsOnNamedResources(t *testing.T) {
	const limit = `{'resources': {'fpga': 2}}`
	for _, config := range []string{
		`'users': {'*': {'limits': ` + limit + `}}`,
		`'users': {'*': {'limits': ` + limit + `}, 'alice': {'limits': {'resources': {'lic': 1}}}}`,
		`'groups': {'users': {'limits': ` + limit + `}}`,
		`'accounts': {'x': {'limits': ` + limit + `}}`,
		`'queues': {'batch': {'userLimits': ` + limit + `}}`,
		`'queues': {'batch': {'qos': 'q'}}, 'qos': {'q': {'limits': ` + limit + `}}`,
	} {
		r := newRig(t, namedNodesConfig+","+config)
		r.submit("account=x procs=5 gres=fpga walltime=100", "account=x gres=fpga walltime=100", "account=x walltime=100")
		r.settle()
		why := Forecast(r.now, r.Snapshot, r.policy).Why(r.jobs[2]).String()
		if want := " has 2 of fpga running, and a limit of 2 of fpga; this job would add 1 of fpga"; !strings.HasSuffix(why, want) {
			t.Errorf("%s: job 2 waits because %s", config, why)
		}
		r.wantStarts(0, 100, 0)
	}
}

func TestSoftAndEligibleLimitsOnNamedResources(t *testing.T) {
	r := newRig(t, namedNodesConfig+`, 'scheduler': {'policy': 'easy'}, 'users': {'alice': {'softLimits': {'resources': {'fpga': 2}}}}`)
	r.submit("gres=fpga:2 walltime=100", "gres=fpga:2 walltime=100", "user=bob gres=fpga:2 walltime=50")
	r.wantStarts(0, 50, 0)

	r = newRig(t, namedNodesConfig+`, 'users': {'alice': {'eligible': {'resources': {'scratch': '100gb'}}}}`)
	r.submit("user=bob nodes=2 gres=scratch:100gb walltime=100")
	r.settle()
	r.submit("gres=scratch:60gb", "gres=scratch:60gb")
	r.settle()
	r.wantWhy(3, "user alice has 60gb of scratch eligible to start, and a limit of 100gb of scratch; this job would add 60gb of scratch")
}

func TestNamedResourcesOfNodesCountInAShare(t *testing.T) {
	r := newRig(t, namedNodesConfig)
	for text, want := range map[string]float64{"gres=fpga:2": 6, "gres=scratch:50gb": 3, "gres=lic:2": 1} {
		if got := r.Cluster.Equivalents(r.job(text).Request); got != want {
			t.Errorf("%s is worth %g processors, want %g", text, got, want)
		}
	}
}

func TestAnOverdrawnResourceStopsOnlyThoseWhoAskForIt(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4, 'resources': {'fpga': 1}}}`)
	r.submit("gres=fpga walltime=100", "gres=fpga walltime=10", "walltime=10")
	r.Cluster.launch(Start{Job: r.jobs[1], Shares: []Share{{Node: "n1", Procs: 1, Named: resource.Of("fpga", resource.Count(3))}}}, r.jobs[1].ID, r.now)
	r.wantStarts(-1, 100, 0)
}

func TestALicenceNamedGPUsIsNoGPU(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4}}, 'gres': {'gpus': 3}, 'users': {'*': {'limits': {'gpus': 1}}}`)
	r.submit("gres=gpus:2 walltime=10", "gres=gpus:2 walltime=10")
	r.wantStarts(0, 10)
}

func TestNamedLimitsHoldUnderAnyWorkload(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := randomRig(t, false)
		live(t, r, func() {
			var held resource.Amounts
			for run := range r.Cluster.Runs() {
				for _, s := range run.Shares {
					if run.Credentials[User] == "carol" {
						held = held.Plus(s.Named)
					}
					if !s.Named.Covers(run.eachNode) {
						t.Fatalf("job %s has %s on %s, and asked for %s on each node", run.ID, s.Named, s.Node, run.eachNode)
					}
				}
			}
			if held.Get("fpga") > 2 || held.Get("scratch") > 150<<30 {
				t.Fatalf("carol holds %s", held)
			}
		})
	})
}

// Effort is a count of steps, so this does not depend on the machine.
func TestAPassLooksAtLittleOfABacklogForNamedResources(t *testing.T) {
	effort := func(jobs int) (sum int) {
		r := newRig(t, `'nodes': {'n[1-16]': {'np': 64, 'gpus': 2, 'resources': {'fpga': 2, 'scratch': '100gb'}}}`)
		random := rand.New(rand.NewPCG(1, 2))
		for range jobs {
			asked := []string{"gpus=1", "gres=fpga", fmt.Sprintf("gres=scratch:%dmb", 10_000+random.IntN(80_000))}[random.IntN(3)]
			r.submit(fmt.Sprintf("user=u%d %s walltime=%d", random.IntN(5), asked, 600+random.IntN(14_000)))
		}
		r.runFor(hour)
		for range 50 {
			r.tick(Never, Never)
			sum += r.pass().pass.effort
		}
		return sum
	}
	if few, many := effort(1000), effort(10_000); many > 4*few {
		t.Errorf("the effort is %d behind 1000 jobs and %d behind 10,000", few, many)
	}
}
