package admit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const nodeMem = 16 << 30

func list(text string) (l resource.List) {
	for item := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(item, "=")
		if err := l.Set(name, value); err != nil {
			panic(err)
		}
	}
	return l
}

// lab has four nodes and the queue q. Its user small may hold 3gb.
func lab(q spec.Queue, server spec.Server) Site {
	q.Enabled, q.Started = true, true
	config := &spec.Spec{
		Server: server, Queues: map[string]spec.Queue{"q": q},
		Nodes: map[string]spec.Node{"n[1-4]": {NP: 8, Mem: resource.Bytes(nodeMem)}},
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler(), Users: map[string]spec.Party{
			"small": {Terms: spec.Terms{Limits: spec.Limits{Mem: resource.Bytes(3 << 30)}}},
		}},
	}
	policy := sched.NewPolicy(config)
	return Site{Config: config, Policy: policy, Snapshot: sched.Snapshot{Cluster: sched.NewCluster(policy)}}
}

func submit(s Site, user, asked string) (*job.Job, error) {
	j := &job.Job{Owner: user, Options: job.Options{Queue: "q"}, Asked: list(asked)}
	return j, s.Enter(j, nil)
}

// outcome is the mem and pmem that are shown, then each chunk's limit.
func outcome(j *job.Job, err error) string {
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return refusal.Rule
	}
	shape, _ := j.Resources.Shape()
	text := fmt.Sprintf("mem=%s pmem=%s:", j.Resources.Mem, j.Resources.PMem)
	for _, c := range shape {
		text += " " + resource.Bytes(c.Mem).String()
	}
	return text
}

func TestMemory(t *testing.T) {
	for _, c := range []struct{ asked, queueDefault, serverDefault, maxima, want string }{
		{"", "mem=1gb", "", "", "mem=1gb pmem=0b: 1gb"},
		{"ncpus=2 pmem=2gb", "", "", "", "mem=0b pmem=2gb: 4gb"},
		{"ncpus=2 pmem=2gb", "mem=1gb", "", "", "mem=4gb pmem=2gb: 4gb"},
		{"ncpus=2 pmem=100mb", "", "mem=1gb", "", "mem=200mb pmem=100mb: 200mb"},
		{"mem=500mb", "", "pmem=2gb", "", "mem=500mb pmem=0b: 500mb"},
		{"ncpus=4", "mem=1gb", "pmem=2gb", "", "mem=1gb pmem=0b: 1gb"},
		{"ncpus=4", "pmem=2gb", "mem=1gb", "", "mem=8gb pmem=2gb: 8gb"},
		{"ncpus=4 mem=4gb pmem=2gb", "", "", "", "mem=8gb pmem=2gb: 8gb"},
		{"ncpus=4 mem=4096mb pmem=1mb", "", "", "", "mem=4096mb pmem=1mb: 4gb"},
		{"procs=3 mem=1kb", "", "", "", "mem=1kb pmem=0b: 341b"},
		{"select=2:mem=3gb", "mem=1gb pmem=1gb", "", "", "mem=6gb pmem=0b: 3gb"},
		{"select=1:mem=3gb+2 mem=5gb", "", "", "", "mem=5gb pmem=0b: 3gb 1gb"},
		{"select=1:mem=3gb+1", "mem=2gb", "", "", "mem=4gb pmem=0b: 3gb 1gb"},
		{"mem=5gb", "select=1:ncpus=2:mem=1gb", "", "", "mem=5gb pmem=0b: 5gb"},

		{"", "", "", "mem=8192mb", "mem=8192mb pmem=0b: 8gb"},
		{"", "", "", "mem=17gb", "mem=0b pmem=0b: 0b"},
		{"nodes=2:ppn=8", "", "", "mem=1tb", "mem=0b pmem=0b: 0b"},
		{"procs=32", "", "", "mem=100gb", "mem=0b pmem=0b: 0b"},
		{"nodes=1:ppn=7+1", "", "", "mem=24gb", "mem=12gb pmem=0b: 10752mb 1536mb"},
		{"nodes=1+1:ppn=7 mem=1", "", "", "mem=8gb", "mem=2b pmem=0b: 1b 1b"},
		{"select=1:mem=1gb+1", "", "", "mem=8gb", "mem=8gb pmem=0b: 1gb 7gb"},
		{"select=1:mem=8gb+1", "", "", "mem=8gb", "its mem is outside the bound of queue q, 8gb"},
		{"ncpus=5 pmem=2gb", "mem=1gb", "", "mem=8gb", "its mem is outside the bound of queue q, 8gb"},
		{"select=3:mem=3gb mem=1gb", "", "", "mem=8gb", "its mem is outside the bound of queue q, 8gb"},
		{"ncpus=2", "", "", "pmem=2gb mem=8gb", "mem=4gb pmem=0b: 4gb"},
		{"", "mem=4gb", "", "pmem=2gb", "mem=2gb pmem=0b: 2gb"},
		{"mem=3gb", "", "", "pmem=2gb", "its pmem is outside the bound of queue q, 2gb"},
		{"select=1:mem=3gb+1:ncpus=8:mem=1gb", "", "", "pmem=2gb", "its pmem is outside the bound of queue q, 2gb"},
	} {
		s := lab(spec.Queue{Default: list(c.queueDefault), Max: list(c.maxima)}, spec.Server{Default: list(c.serverDefault)})
		if got := outcome(submit(s, "alice", c.asked)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestALimitOfTheUserIsNoWayRoundTheMaximum(t *testing.T) {
	s := lab(spec.Queue{}, spec.Server{Max: list("mem=8gb")})
	if got, want := outcome(submit(s, "small", "")), "mem=2gb pmem=0b: 2gb"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Whatever is admitted shows the memory that it is scheduled with, and cannot get more than the maxima.
func TestShownMemoryIsScheduledAndWithinTheMaxima(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	some := func(choices ...string) string { return choices[r.IntN(len(choices))] + " " }
	memory := func() string {
		return some("", "", "mem=1000", "mem=3gb", "mem=20gb") + some("", "", "pmem=100mb", "pmem=3gb")
	}
	maxima := func() resource.List { return list(some("", "mem=6gb", "mem=24gb") + some("", "", "pmem=2gb")) }
	admitted := 0
	for range 3000 {
		q := spec.Queue{Default: list(memory() + some("", "", "select=2:mem=1gb")), Max: maxima()}
		server := spec.Server{Default: list(memory()), Max: maxima()}
		asked := memory() + some("", "ncpus=3", "procs=5", "nodes=3", "nodes=1:ppn=7+2", "select=2:ncpus=2:mem=2gb", "select=1:mem=2gb+2:ncpus=3")
		s := lab(q, server)
		j, err := submit(s, strings.TrimSpace(some("alice", "small")), asked)
		if err != nil {
			continue
		}
		admitted++
		request, most := s.Policy.Request(j), bounds(q.Max, server.Max)
		shape, _ := j.Resources.Shape()
		var reach int64 // the most that it could use
		for _, c := range shape {
			each := c.Mem
			if each == 0 {
				each = nodeMem
			}
			reach += int64(c.Count) * each
			if !most.PMem.IsZero() && each/int64(c.Procs) > most.PMem.Bytes() {
				t.Errorf("%s under %v gets %v", asked, most.PMem, shape)
			}
		}
		if !most.Mem.IsZero() && reach > most.Mem.Bytes() {
			t.Errorf("%s under %v gets %v", asked, most.Mem, shape)
		}
		if lost := j.Resources.Mem.Bytes() - request.Mem; !j.Resources.Mem.IsZero() && (lost < 0 || lost >= int64(request.Procs)) {
			t.Errorf("%s shows %v and is scheduled with %d", asked, j.Resources.Mem, request.Mem)
		}
	}
	if admitted < 500 {
		t.Errorf("only %d jobs were admitted", admitted)
	}
}
