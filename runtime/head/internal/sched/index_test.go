package sched

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// unindexed is a copy in which each cohort is a family by itself, so that a pass looks at them all.
func unindexed(s Snapshot) Snapshot {
	s.Cluster = s.Cluster.Clone()
	x := &s.Cluster.waiting.index
	*x = newIndex(x.named)
	s.Cluster.waiting.heads.Ascend(func(j *Job) bool {
		if j.competes() {
			x.families.ReplaceOrInsert(family{j.standing, x.names(j.Request), j.leaf, j.key, new(leafOf(j))})
		}
		return true
	})
	return s
}

func TestTheIndexChangesNoDecision(t *testing.T) {
	describe := func(p *Plan) (text string) {
		for _, s := range p.Starts {
			text += fmt.Sprintln("start", s.Job.ID, s.Shares)
		}
		for _, b := range p.Reserved {
			text += fmt.Sprintln("reserve", b.Job.ID, b.Start, b.Shares)
		}
		return text
	}
	rapid.Check(t, func(t *rapid.T) {
		r := randomRigWith(t, false, pick(t, ``, `, 'backfill': 'bestFit'`, `, 'maxWait': 90`,
			`, 'weights': {'xfactor': 9, 'equivalents': 3, 'walltime': -0.1, 'job': 1}, 'caps': {'xfactor': 2}`))
		if r.policy.equalShares { // which of two classes goes first may depend on when a job is found not to fit
			r = randomRigWith(t, true, `, 'policy': '`+r.policy.Scheduler.Policy+`'`)
		}
		if rapid.Bool().Draw(t, "distinguished") {
			r.Cluster.Distinguish(r.Reservations)
		}
		for range 25 {
			text := fmt.Sprint(randomJob(t), " walltime=", rapid.IntRange(1, 300).Draw(t, "walltime"))
			if r.Impossible(r.now, r.job(text).Request) == nil {
				r.submit(text)
			}
		}
		live(t, r, func() {
			got, want := describe(Forecast(r.now, r.Snapshot, r.policy)), describe(Forecast(r.now, unindexed(r.Snapshot), r.policy))
			if got != want {
				t.Fatalf("with the index:\n%s\nwithout:\n%s", got, want)
			}
		})
	})
}

// variedJob differs from others in user, width, memory, GPUs and walltime.
func variedJob(random *rand.Rand) string {
	return fmt.Sprintf("user=u%d nodes=%d:ppn=%d%s mem=%dmb walltime=%d", random.IntN(20), 1<<max(0, random.IntN(7)-3), 1<<random.IntN(4),
		[]string{"", "", "", ":gpus=1", ":gpus=2"}[random.IntN(5)], 100+random.IntN(30_000), 600+random.IntN(14_000))
}

// backlogRig is a busy cluster behind which that many varied jobs wait.
func backlogRig(t tester, config string, jobs int, random *rand.Rand) *rig {
	r := newRig(t, `'nodes': {'n[1-16]': {'np': 8, 'mem': '32gb', 'gpus': 2}},`+config)
	for range jobs {
		r.submit(variedJob(random))
	}
	r.runFor(hour)
	return r
}

func backlogPolicies() [][2]string {
	policies := [][2]string{
		{"fairshare", `'users': {'*': {'fairshare': {'target': 5}}}, 'scheduler': {'weights': {'xfactor': 10}}`},
		{"limits", `'users': {'*': {'limits': {'procs': 64, 'jobs': 2}, 'softLimits': {'jobs': 1}}}, 'scheduler': {'maxWait': 900000}`},
		{"eligible", `'users': {'*': {'eligible': {'jobs': 5}}}`},
	}
	for _, name := range []string{spec.Fair, spec.FCFS, spec.EASY, spec.SJBF, spec.Responsive} {
		policies = append(policies, [2]string{name, `'scheduler': {'policy': '` + name + `'}`})
	}
	return policies
}

// Effort is a count of steps, so this does not depend on the machine.
func TestAPassLooksAtLittleOfABacklog(t *testing.T) {
	for _, policy := range backlogPolicies() {
		effort := func(jobs int) (sum int) {
			r := backlogRig(t, policy[1], jobs, rand.New(rand.NewPCG(1, 2)))
			for range 50 {
				r.tick(Never, Never)
				sum += r.pass().pass.effort
			}
			return sum
		}
		if few, many := effort(1000), effort(10_000); many > 4*few {
			t.Errorf("%s: the effort is %d behind 1000 jobs and %d behind 10,000", policy[0], few, many)
		}
	}
}

func eachBacklog(b *testing.B, sizes []int, run func(b *testing.B, config string, jobs int, random *rand.Rand)) {
	for _, policy := range backlogPolicies() {
		for _, jobs := range sizes {
			b.Run(fmt.Sprintf("%s/%d", policy[0], jobs), func(b *testing.B) { run(b, policy[1], jobs, rand.New(rand.NewPCG(1, 2))) })
		}
	}
}

func BenchmarkGrowthSubmissionBehindABacklog(b *testing.B) {
	eachBacklog(b, []int{1500, 15_000}, func(b *testing.B, config string, jobs int, random *rand.Rand) {
		r := backlogRig(b, config, jobs, random)
		for b.Loop() {
			j := r.job(variedJob(random))
			r.Cluster.Add(j)
			r.Cluster.Admit(r.now)
			Schedule(r.now, r.Snapshot, r.policy)
			r.Cluster.Remove(j)
		}
	})
}

func BenchmarkGrowthEndBeforeABacklog(b *testing.B) {
	eachBacklog(b, []int{1500, 15_000}, func(b *testing.B, config string, jobs int, random *rand.Rand) {
		r := backlogRig(b, config, jobs, random)
		for b.Loop() {
			r.tick(Never, Never)
			for range r.pass().Starts {
				r.submit(variedJob(random))
			}
		}
	})
}

func BenchmarkGrowthBurstUntilItsLastJob(b *testing.B) {
	eachBacklog(b, []int{1000, 10_000}, func(b *testing.B, config string, jobs int, random *rand.Rand) {
		for b.Loop() {
			r := backlogRig(b, config, jobs, random)
			for r.Cluster.Waiting() > 0 {
				r.tick(r.settle().Wake, Never)
			}
		}
	})
}
