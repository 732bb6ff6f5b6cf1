package sched

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides these
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// randomRig has limits, licences and reservations. With steady, a job is never overtaken in rank by a later one.
func randomRig(t *rapid.T, steady bool) *rig { return randomRigWith(t, steady, "") }

// randomRigWith has further fields of the scheduler.
func randomRigWith(t *rapid.T, steady bool, more string) *rig {
	policies, qos := []string{"easy", "sjbf", "fcfs"}, `'hi': {}, 'low': {}`
	if !steady {
		policies, qos = append(policies, "responsive", "fair"), `'hi': {'preemptor': true}, 'low': {'preemptee': true, 'priority': 5}`
	}
	r := newRig(t, fmt.Sprintf(`'nodes': {'a[1-%s]': {'np': 4, 'mem': '8gb', 'properties': ['a'], 'resources': {'scratch': '100gb'}}, 'b[1-2]': {'np': 2, 'mem': '4gb', 'gpus': 2,
		'resources': {'fpga': 2, 'scratch': '50gb'}}},
		'queues': {'batch': {'maxUserRun': 4}, 'hi': {'qos': 'hi'}, 'low': {'qos': 'low'}}, 'qos': {%s}, 'gres': {'lic': 3},
		'users': {'carol': {'limits': {'resources': {'fpga': 2, 'scratch': '150gb'}}},
		'bob': {'limits': {'procs': 6, 'nodes': 4}, 'softLimits': {'jobs': 2}}}, 'accounts': {'x': {'budget': {'hours': 0.5, 'period': 'once'}}},
		'scheduler': {'policy': '%s', 'reservationDepth': %s, 'nodeAllocation': '%s', 'preemption': '%s', 'keepReservations': %s%s}`,
		pick(t, "1", "3", "70"), qos, pick(t, policies...), pick(t, "1", "2", "5"), pick(t, "first", "last", "smallest", "spread", "pack"),
		pick(t, "requeue", "suspend"), pick(t, "false", "true"), more))
	for i := 4; i <= 70; i++ { // enough nodes for a pass to remember its failures, but no more room
		if name := fmt.Sprint("a", i); r.policy.Partition(name) != "" {
			r.setUp(name, false)
		}
	}
	r.remember("user=carol walltime=260", 15) // so that her jobs may overrun a reserved start under responsive
	if rapid.Bool().Draw(t, "reserved") {
		r.reserve("r", 150, 300, spec.Admission{Users: []string{pick(t, "carol", "nobody")}}, "a1", "b1")
	}
	return r
}

func randomJob(t *rapid.T) string {
	return fmt.Sprintln(
		pick(t, "", "procs=3", "procs=7", "ncpus=2", "ncpus=4", "nodes=2", "nodes=2:ppn=2", "nodes=1:a:ppn=3+1", "nodes=1:gpus=1", "select=3:ncpus=1:mem=3gb",
			"nodes=1:fpga=1+1", "select=3:scratch=40gb"),
		pick(t, "", "", "", "mem=3gb", "gres=lic", "gres=lic:2", "exclusive", "naccesspolicy=singleuser", "copies=3 norerun", "account=x",
			"gres=fpga", "gres=scratch:30gb%lic", "gres=scratch:70gb"),
		"user="+pick(t, "alice", "bob", "carol"), "queue="+pick(t, "batch", "batch", "hi", "low"), "walltime="+pick(t, "10", "35", "100", "260"))
}

// live submits random jobs and calls check before every pass, until all is done.
func live(t *rapid.T, r *rig, check func()) {
	settle := func() *Plan {
		for {
			check()
			if plan := r.pass(); len(plan.Starts)+len(plan.Preemptions)+len(plan.Resumes) == 0 {
				return plan
			}
		}
	}
	for range rapid.IntRange(5, 40).Draw(t, "jobs") {
		if text := randomJob(t); r.Impossible(r.now, r.job(text).Request) == nil {
			r.submit(text)
		}
		for until := r.now + Time(rapid.IntRange(0, 20).Draw(t, "pause")); r.now < until; {
			r.tick(settle().Wake, until)
		}
	}
	for r.tick(settle().Wake, r.epoch+hour*5) {
	}
}

func TestNothingIsOversubscribedAndNoHardLimitBroken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := randomRig(t, false)
		live(t, r, func() {
			checkNodes(t, r)
			checkLimits(t, r)
		})
		// Whatever is left must be waiting for something that will never come.
		plan := Forecast(r.now, r.Snapshot, r.policy)
		r.Cluster.waiting.jobs.Ascend(func(j *Job) bool {
			if why := plan.Why(j); why.Rule != job.RuleBudget && why.Rule != job.RuleNodesDown && why.Rule != job.RuleHardLimit {
				t.Fatalf("job %s never started: %s", j.ID, why)
			}
			return true
		})
	})
}

func checkNodes(t *rapid.T, r *rig) {
	used, on := map[string]load{}, map[string][]*Run{}
	for run := range r.Cluster.Runs() {
		for _, s := range run.Shares {
			if run.Suspended != 0 {
				s.Procs = 0
			} else {
				on[s.Node] = append(on[s.Node], run)
			}
			used[s.Node] = used[s.Node].plus(load{room{s.Procs, s.Mem}, s.Named})
		}
	}
	for name, sum := range used {
		if n := r.Cluster.nodes[r.policy.index[name]]; !n.Up || sum.procs > n.Procs || !n.named.Covers(sum.named) || sum.mem > n.Mem {
			t.Fatalf("node %s, %+v, holds %+v", name, n.Node, sum)
		}
		for _, run := range on[name] {
			stranger := slices.ContainsFunc(on[name], func(o *Run) bool { return o.Credentials[User] != run.Credentials[User] })
			if run.access == singleJob && len(on[name]) > 1 || run.access == singleUser && stranger {
				t.Fatalf("job %s shares node %s", run.ID, name)
			}
			for _, res := range r.Reservations {
				if res.Spans[0].has(r.now) && res.nodes.has(r.policy.index[name]) && !res.admits(run.Request) {
					t.Fatalf("job %s runs in a reservation on %s", run.ID, name)
				}
			}
		}
	}
}

func checkLimits(t *rapid.T, r *rig) {
	var procs, nodes, licences int
	inBatch, budget := map[string]int{}, r.Usage.Past.Spent(r.policy, "x", r.now)
	for run := range r.Cluster.Runs() {
		if run.Credentials[User] == "bob" {
			procs, nodes = procs+run.Procs, nodes+len(run.Shares)
		}
		if inBatch[run.Credentials[User]] += int(count(run.Credentials[Queue] == "batch")); inBatch[run.Credentials[User]] > 4 {
			t.Fatalf("%s has more than 4 jobs in batch", run.Credentials[User])
		}
		if run.Credentials[Account] == "x" {
			budget += float64(run.Procs) * float64(run.Walltime)
		}
		if last := run.chunks[len(run.chunks)-1]; last.nodes.has(r.policy.gresIndex["lic"]) {
			licences += int(last.Named.Get("lic"))
		}
	}
	if procs > 6 || nodes > 4 || licences > 3 || budget > 1800 {
		t.Fatalf("bob has %d processors on %d nodes; %d licences are out; account x has used %g s", procs, nodes, licences, budget)
	}
}

func TestBackfillNeverDelaysAReservedStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := randomRig(t, true)
		var head Booking
		live(t, r, func() {
			plan := Forecast(r.now, r.Snapshot, r.policy)
			if len(plan.Reserved) == 0 {
				return
			}
			// An older job that a limit had blocked may come back and take its turn.
			olderStarts := slices.ContainsFunc(plan.Starts, func(s Start) bool { return head.Job != nil && s.Job.compareAge(head.Job) <= 0 })
			first := plan.Reserved[0]
			if head.Job == first.Job && !olderStarts && first.Start > head.Start {
				t.Fatalf("job %s was reserved for %d, and now for %d", first.Job.ID, head.Start-r.epoch, first.Start-r.epoch)
			}
			head = first
		})
	})
}

func TestSameInputSamePlanAndEveryWaitHasAReason(t *testing.T) {
	describe := func(p *Plan) (text string) {
		for _, s := range p.Starts {
			text += fmt.Sprintln("start", s.Job.ID, s.Shares)
		}
		for _, preemption := range p.Preemptions {
			for _, victim := range preemption.Victims {
				text += fmt.Sprintln("stop", victim.ID, preemption.For.ID)
			}
		}
		return text + fmt.Sprint(len(p.Resumes))
	}
	rapid.Check(t, func(t *rapid.T) {
		r := randomRig(t, false)
		live(t, r, func() {
			clone := r.Snapshot
			clone.Cluster = r.Cluster.Clone()
			plan, forecast := Schedule(r.now, r.Snapshot, r.policy), Forecast(r.now, clone, r.policy)
			if a, b := describe(plan), describe(forecast); a != b {
				t.Fatalf("two plans from one snapshot:\n%s\n%s", a, b)
			}
			r.Cluster.waiting.jobs.Ascend(func(j *Job) bool {
				if why := forecast.Why(j); why.String() == "" || why.Rule == job.RuleStarting && describe(plan) == "0" {
					t.Fatalf("job %s waits, and the reason is %q", j.ID, why)
				}
				return true
			})
		})
	})
}
