package query

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/counts"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// backlog has 1,000 full nodes, and that many jobs of 100 users. Each user has 100 different requests, and holds
// the jobs of ten. So has the user "few", who has one job of each.
func backlog(b *testing.B, jobs int, now time.Time) *state.State {
	machine, err := state.Load(store.Memory{}, state.Site{Host: "head"}, now)
	if err != nil {
		b.Fatal(err)
	}
	site := config()
	site.Nodes = map[string]spec.Node{"n[1-1000]": {NP: 8, Properties: []string{"ib"}}}
	machine.Revise(api.Source{}, state.Overlay{InForce: site})
	for n := range 1000 {
		machine.Connect(fmt.Sprint("n", n+1), link.Hello{Facts: api.Facts{Mem: 64 << 30}})
		machine.Beat(fmt.Sprint("n", n+1), link.Beat{})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range jobs {
		owner, kind := user(fmt.Sprint("user", random.IntN(100))), random.IntN(100)
		if i >= jobs-100 {
			owner, kind = user("few"), i%100
		}
		mem, _ := resource.ParseSize(fmt.Sprintf("%dgb", 1+kind%7))
		sub := &api.Submission{WorkDir: "/", Options: job.Options{Name: "job", Queue: []string{"batch", "long"}[kind%2]}}
		sub.Resources = resource.List{Nodes: resource.NodeSpec(fmt.Sprintf("%d:ppn=%d", 1+kind%3, 1+kind%8)), Mem: mem, Walltime: resource.Duration(600 * (1 + kind))}
		sub.Hold = kind%10 == 0
		if _, err := machine.Submit(owner, owner.User, sub, nil); err != nil {
			b.Fatal(err)
		}
		if i%10_000 == 0 {
			machine.Finish()
		}
	}
	return machine
}

func processorTime() time.Duration {
	const thread = 1 // RUSAGE_THREAD
	var usage syscall.Rusage
	_ = syscall.Getrusage(thread, &usage) // the arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkGrowthTotals asks each question after a new pass of the scheduler, so that no reason is known yet.
func BenchmarkGrowthTotals(b *testing.B) {
	now := time.Unix(1_800_000_000, 0)
	questions := []struct {
		name string
		ask  func(*state.View)
	}{
		{"qstat -Q", func(v *state.View) { Cluster(v, now) }},
		{"front page", func(v *state.View) { Summarize(v, now) }},
		{"showstats", func(v *state.View) {
			Schedule(v, operator, now, api.ScheduleQuery{Totals: true, NoActive: true, NoIdle: true, NoBlocked: true})
		}},
		{"showq -u", func(v *state.View) { Schedule(v, operator, now, api.ScheduleQuery{User: "few"}) }},
		{"showq -r", func(v *state.View) { Schedule(v, operator, now, api.ScheduleQuery{NoIdle: true, NoBlocked: true}) }},
		{"qstat -u", func(v *state.View) {
			for j := range Jobs(v, api.JobQuery{Owners: []string{"few"}}, nil, BeforeAllJobs, now) {
				Job(v, j, now)
			}
		}},
		{"all jobs listed", func(v *state.View) { ListAll(v, now) }},
	}
	for _, jobs := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			machine := backlog(b, jobs, now)
			for _, q := range questions {
				b.Run(q.name, func(b *testing.B) {
					runtime.LockOSThread()
					defer runtime.UnlockOSThread()
					var used time.Duration
					for b.Loop() {
						v := afterAPass(b, machine)
						began := processorTime()
						q.ask(v)
						used += processorTime() - began
					}
					b.ReportMetric(used.Seconds()*1000/float64(b.N), "cpu-ms")
				})
			}
			b.Run("keeping", func(b *testing.B) { benchmarkKeeping(b, afterAPass(b, machine)) })
		})
	}
}

func afterAPass(b *testing.B, machine *state.State) *state.View {
	owner := user("user0")
	if _, err := machine.Submit(owner, owner.User, &api.Submission{WorkDir: "/", Options: job.Options{Name: "job"}}, nil); err != nil {
		b.Fatal(err)
	}
	_, v := machine.Finish()
	return v
}

// benchmarkKeeping is what the counts cost the writer: for each job at a start, and for a change that is a batch by itself.
func benchmarkKeeping(b *testing.B, v *state.View) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	const changes = 10_000
	jobs := float64(v.NextNumber)
	for b.Loop() {
		kept, empty := counts.New(), heap()
		began := processorTime()
		for p := range v.Records(BeforeAllJobs) {
			kept.Replace(nil, p)
		}
		b.ReportMetric((processorTime()-began).Seconds()*1e6/jobs, "cpu-µs/loaded-job")
		b.ReportMetric((heap()-empty)/jobs, "B/job")
		began = processorTime()
		for n := range int64(changes) {
			p := v.Packed(job.NewID(v.NextNumber - 1 - n))
			kept.Replace(p, nil)
			kept.Clone()
			kept.Replace(nil, p)
			kept.Clone()
		}
		b.ReportMetric((processorTime()-began).Seconds()*1e6/(2*changes), "cpu-µs/change")
	}
}
