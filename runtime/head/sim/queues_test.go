package sim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// recorded is jobs of alice that arrive together and run for 100 s. Each text adds to one's record.
func recorded(t *testing.T, jobs ...string) *Workload {
	t.Helper()
	var text strings.Builder
	for i, more := range jobs {
		fmt.Fprintf(&text, "10/14/2026 18:10:00;E;%d.lab;user=alice group=lab qtime=1000 start=1000 end=1100 Exit_status=0 %s\n", i, more)
	}
	w, err := Read("records", strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func withQueues(queues map[string]spec.Queue) *spec.Spec {
	for name, q := range queues {
		q.Enabled, q.Started = true, true
		queues[name] = q
	}
	return &spec.Spec{
		Nodes: map[string]spec.Node{"n1": {NP: 8, Mem: resource.Bytes(8 << 30)}}, Queues: queues,
		Policy: spec.Policy{Scheduler: spec.DefaultScheduler()},
	}
}

// wantFates compares each job's "queue@start", or why it never ran.
func wantFates(t *testing.T, w *Workload, config *spec.Spec, want string) {
	t.Helper()
	result, err := Replay(t.Context(), w, config, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	var fates []string
	for _, f := range result.Fates {
		if f.ran() {
			fates = append(fates, fmt.Sprintf("%s@%d", f.Queue, f.Start))
		} else {
			fates = append(fates, f.Refusal)
		}
	}
	if got := strings.Join(fates, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestJobsWaitInARoutingQueueForRoom(t *testing.T) {
	w := recorded(t, "queue=work", "queue=work", "queue=work")
	for _, work := range []spec.Queue{{FromRouteOnly: true, MaxQueuable: 1}, {FromRouteOnly: true, MaxUserQueuable: 1}} {
		wantFates(t, w, withQueues(map[string]spec.Queue{"in": {Route: []string{"work"}}, "work": work}), "work@0; work@100; work@200")
	}
	wantFates(t, w, withQueues(map[string]spec.Queue{"work": {MaxQueuable: 2}}), "work@0; work@0; queue work is full (maxQueuable)")
}

func TestARecordedDefaultGivesWayToTheNewOne(t *testing.T) {
	const had = "queue=q Resource_List.mem=8gb"
	w := recorded(t, had+" defaulted=mem", had+" defaulted=mem", had+" defaulted=mem", had, "queue=q Resource_List.vmem=9gb")
	config := withQueues(map[string]spec.Queue{"q": {Max: resource.List{Mem: resource.Bytes(4 << 30), VMem: resource.Bytes(5 << 30)}}})
	wantFates(t, w, config, "q@0; q@0; q@100; its mem is outside the bound of queue q, 4gb; its vmem is outside the bound of queue q, 5gb")
}

func TestGroupLists(t *testing.T) {
	only := func(group string) *spec.Spec {
		return withQueues(map[string]spec.Queue{"q": {ACL: spec.ACL{Groups: []string{group}, Hosts: []string{"login"}}}})
	}
	w := recorded(t, "queue=q")
	w.RanUnder(only("chem")) // so alice is in that group too
	wantFates(t, w, only("chem"), "q@0")
	wantFates(t, w, only("lab"), "q@0")
	wantFates(t, w, only("physics"), "queue q admits no group of user alice")
}
