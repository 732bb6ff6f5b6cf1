package sched

import (
	"slices"
	"testing"
)

const equalPriorities = `'queues': {'hi': {'qos': 'hi'}, 'low': {'qos': 'low'}},
	'qos': {'hi': {'priority': 100000, 'preemptor': true}, 'low': {'priority': 100000, 'preemptee': true}}`

func TestFreedProcessorsAreHeldForThePreemptor(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4}}, `+equalPriorities)
	r.submit("queue=low procs=4 walltime=1000", "queue=low procs=4 walltime=1000")
	r.runFor(600)
	r.submit("queue=hi procs=4 walltime=100")
	r.settle()
	r.wantWhy(3, "jobs on n1 are stopping to make room for it")
	// The victim has kept its age, so it goes before job 2.
	r.wantStarts(701, 1701, 601)
}

func TestVictims(t *testing.T) {
	for name, c := range map[string]struct {
		running   []string // started 100 s apart
		preemptor string
		want      []int64
	}{
		"the narrow job rather than the wide":      {[]string{"procs=7", "procs=1"}, "procs=1", []int64{2}},
		"the job that has run least":               {[]string{"procs=4", "procs=4"}, "ncpus=4", []int64{2}},
		"one job rather than three that lose more": {[]string{"procs=1", "procs=1", "procs=1", "procs=1", "procs=4"}, "procs=3", []int64{5}},
		"only as many as needed":                   {[]string{"procs=3", "procs=1", "procs=3", "procs=1"}, "procs=5", []int64{2, 3, 4}},
		"also one that cannot be requeued":         {[]string{"procs=4", "procs=4 norerun"}, "ncpus=4", []int64{2}},
		"none unless it can then start":            {[]string{"procs=4", "procs=4 queue=batch"}, "procs=5", nil},
		"none if there is room":                    {[]string{"procs=4"}, "procs=4", nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, eightProcs+","+equalPriorities)
			for _, text := range c.running {
				r.submit("queue=low walltime=9000 " + text)
				r.runFor(100)
			}
			r.submit("queue=hi walltime=10 " + c.preemptor)
			var got []int64
			for range 3 { // later passes must not add victims while the first are stopping
				for _, p := range r.pass().Preemptions {
					for _, victim := range p.Victims {
						got = append(got, victim.ID.Number())
					}
				}
			}
			if slices.Sort(got); !slices.Equal(got, c.want) {
				t.Errorf("the victims are %v, want %v", got, c.want)
			}
		})
	}
}

func TestPreempteeDoesNotStartJustToBeStopped(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 1}}, `+equalPriorities)
	r.submit("queue=low walltime=100 waited=600", "queue=hi walltime=100")
	r.runFor(1000)
	r.wantOrder(2, 1)
}

func TestSuspendedVictimResumesBeforeOthersStart(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 4, 'mem': '8gb'}}, 'scheduler': {'preemption': 'suspend'}, `+equalPriorities)
	r.submit("queue=low ncpus=4 mem=6gb walltime=1000 norerun")
	r.runFor(600)
	// The victim keeps its memory, so job 2 gains nothing by suspending it.
	r.submit("queue=hi mem=4gb walltime=100")
	r.runFor(10)
	r.submit("queue=hi ncpus=2 walltime=100", "walltime=5000", "walltime=50")
	r.wantStarts(0, 1100, 610, 1100, 610)
}
