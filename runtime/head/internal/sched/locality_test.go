package sched

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// switches has two switches of three nodes, a node on neither, and these fields of the node sets.
func switches(t tester, fields string) *rig {
	return newRig(t, `'nodes': {'a[1-3]': {'np': 2, 'properties': ['swA']}, 'b[1-3]': {'np': 2, 'properties': ['swB']}, 'c1': {'np': 2}},
		'queues': {'batch': {}, 'hi': {'qos': 'hi'}, 'low': {'qos': 'low'}}, 'qos': {'hi': {'preemptor': true}, 'low': {'preemptee': true}},
		'gres': {'lic': 1}, 'nodeSets': {'switch': {'properties': ['swA', 'swB'], `+fields+`}}`)
}

func (r *rig) wantPlaced(text, want string) {
	r.t.Helper()
	if got := r.placed(text); got != want {
		r.t.Fatalf("%s: got %s, want %s", text, got, want)
	}
}

func TestJobTakesOneSetIfThatIsFree(t *testing.T) {
	r := switches(t, `'wait': '0'`)
	r.wantPlaced("nodes=2:ppn=2 walltime=100", "a1:2+a2:2")
	r.wantPlaced("procs=4 gres=lic walltime=100", "b1:2+b2:2")
	r.wantPlaced("nodes=2:ppn=2 walltime=100", "a3:2+b3:2")
	r.wantPlaced("ncpus=2 walltime=100", "c1:2")
}

func TestJobWaitsOnlyForASetThatIsFreeSoon(t *testing.T) {
	for walltime, start := range map[string]Time{"walltime=600": 600, "walltime=601": 0, "": 0} {
		r := switches(t, `'wait': '600'`)
		r.submit("nodes=2:ppn=2 "+walltime, "nodes=2:ppn=2 walltime=5000")
		r.settle()
		r.submit("nodes=2:ppn=2 walltime=100 waited=9000")
		if start > 0 {
			r.wantWhy(3, "enough is free, but it waits for room within one node set (switch), expected on a1, a2 from Wed Oct 14 18:10:00 2026")
		}
		if got := r.estimate(3); got != start {
			t.Errorf("the estimate is %d, want %d", got, start)
		}
		r.wantStarts(0, 0, start)
	}
}

func TestSetIsReservedAndBackfilled(t *testing.T) {
	r := switches(t, `'wait': '600'`)
	r.submit("nodes=2:ppn=2 walltime=500", "nodes=2:ppn=2 walltime=5000")
	r.settle()
	r.submit("nodes=3:ppn=2 walltime=100", "nodes=a3:ppn=2 walltime=1000", "nodes=a3:ppn=2 walltime=400")
	r.wantStarts(0, 0, 500, 600, 0)
}

func TestJobWiderThanAnySet(t *testing.T) {
	switches(t, `'wait': '600'`).wantPlaced("nodes=4 walltime=10", "a1:1+a2:1+a3:1+b1:1")

	r := switches(t, `'required': true`)
	err := r.Impossible(r.now, r.job("nodes=4").Request)
	if err == nil || !strings.Contains(err.Error(), "one node set (switch)") {
		t.Errorf("got %v", err)
	}
	r.wantPlaced("nodes=c1:ppn=2 walltime=10", "c1:2")
}

func TestRequiredSetIsAwaitedHoweverLong(t *testing.T) {
	r := switches(t, `'required': true`)
	r.submit("nodes=2:ppn=2 walltime=90000", "nodes=2:ppn=2 walltime=99000", "nodes=2:ppn=2 walltime=10")
	r.settle()
	r.wantWhy(3, "enough is free, but it waits for room within one node set (switch)")
	r.wantStarts(0, 0, 90000)
}

func TestSetWithinAReservation(t *testing.T) {
	r := switches(t, `'wait': '0'`)
	r.reserve("course", 0, 1000, spec.Admission{Users: []string{"alice"}}, "a3", "b[2-3]")
	r.wantPlaced("nodes=2 advres=course walltime=10", "b2:1+b3:1")
}

func TestKindWithTheShortestWaitIsGivenUpFirst(t *testing.T) {
	r := newRig(t, `'nodes': {'n1': {'np': 1, 'properties': ['swA', 'old']}, 'n[2-3]': {'np': 1, 'properties': ['swA', 'new']},
		'n4': {'np': 1, 'properties': ['swB', 'new']}, 'n5': {'np': 1, 'properties': ['swB', 'old']}},
		'nodeSets': {'switch': {'properties': ['swA', 'swB'], 'wait': '0'}, 'cpu': {'properties': ['old', 'new'], 'wait': '60'}}`)
	r.wantPlaced("nodes=2 walltime=100", "n2:1+n3:1")
	r.wantPlaced("nodes=2 walltime=100", "n1:1+n5:1")
}

func TestPreemptorClearsOneSet(t *testing.T) {
	r := switches(t, `'wait': '600'`)
	for _, node := range []string{"c1", "a1", "b1", "a2", "b2", "a3", "b3"} {
		r.submit("queue=low walltime=9000 nodes=" + node + ":ppn=2")
		r.runFor(10)
	}
	r.submit("queue=hi nodes=2:ppn=2 walltime=100")
	r.runFor(5)
	for run := range r.Cluster.Runs() {
		if run.Preemptor && run.Shares[0].Node+run.Shares[1].Node == "b2b3" && r.Cluster.runs.Len() == 6 {
			return
		}
	}
	t.Error("the preemptor does not run on b2 and b3, beside the five others")
}

func TestEveryJobStartsAndRequiredSetsHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fields := pick(t, `'wait': '0'`, `'wait': '50'`, `'wait': '5000'`, `'required': true`)
		r := switches(t, fields)
		for range rapid.IntRange(1, 20).Draw(t, "jobs") {
			r.submit(fmt.Sprintln(pick(t, "", "procs=3", "procs=6", "nodes=2", "nodes=3:ppn=2", "nodes=1:ppn=2+1"),
				"queue="+pick(t, "batch", "hi", "low"), "walltime="+pick(t, "10", "35", "260")))
			r.runFor(Time(rapid.IntRange(0, 20).Draw(t, "gap")))
			for run := range r.Cluster.Runs() {
				for _, share := range run.Shares {
					if strings.Contains(fields, "required") && share.Node[0] != run.Shares[0].Node[0] {
						t.Fatalf("job %s spans sets: %v", run.ID, run.Shares)
					}
				}
			}
		}
		r.runFor(100_000)
		if left := r.Cluster.Waiting(); left > 0 {
			t.Fatalf("%d jobs never started", left)
		}
	})
}

// BenchmarkNodeSets is a pass over 200 jobs, on 50 switches of 40 nodes, of which each has three free.
func BenchmarkNodeSets(b *testing.B) {
	var nodes, properties []string
	for i := range 50 {
		nodes = append(nodes, fmt.Sprintf(`'s%dn[1-40]': {'np': 8, 'properties': ['sw%[1]d']}`, i))
		properties = append(properties, fmt.Sprintf(`'sw%d'`, i))
	}
	r := newRig(b, `'nodes': {`+strings.Join(nodes, ",")+`}, 'nodeSets': {'switch': {'wait': '600', 'properties': [`+strings.Join(properties, ",")+`]}}`)
	for i := range 50 * 37 {
		r.submit(fmt.Sprintf("nodes=1:sw%d:ppn=8 walltime=%d", i%50, 100+5*i))
	}
	r.settle()
	for i := range 200 {
		r.submit(fmt.Sprintf("nodes=%d:ppn=8 walltime=%d", 4+i%2, 1000+i))
	}
	for b.Loop() {
		Schedule(r.now, r.Snapshot, r.policy)
	}
}
