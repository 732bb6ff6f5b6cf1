package sim

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// oldBooks has a request that Torsion would not take, a rerun, an old form of element, a job that never ran and a torn line.
const oldBooks = `10/14/2026 18:00:00;Q;9.head;queue=batch
10/14/2026 18:10:00;E;9.head.example.org;user=alice group=lab queue=batch ctime=1000 qtime=1000 etime=1000 start=1000 owner=alice@head exec_host=n1/1+n1/0 Resource_List.ncpus=1 Resource_List.nodes=1:ppn=2 Resource_List.neednodes=general Resource_List.walltime=01:00:00 end=1600 Exit_status=0 resources_used.walltime=00:10:00
10/14/2026 18:11:00;E;10.head;user=bob group=lab queue=long ctime=900 qtime=900 etime=1000 start=1600 exec_host=n1/0-1 Resource_List.nodes=1:ppn=2:mics=1 end=1660 Exit_status=271
10/14/2026 18:11:00;R;10.head;
10/14/2026 18:20:00;E;10.head;user=bob group=lab queue=long ctime=900 qtime=900 etime=1660 start=1700 exec_host=n1/0-1 Resource_List.nodes=1:ppn=2:mics=1 end=2000 Exit_status=0
10/14/2026 18:21:00;E;11-3.head;user=carol group=lab queue=batch ctime=1010 qtime=1010 start=2000 exec_host=n1/0 Resource_List.walltime=02:00:00 end=2000 Exit_status=0 resources_used.walltime=00:00:00
10/14/2026 18:22:00;E;12.head;user=carol group=lab queue=batch ctime=1010 qtime=1010 etime=1010 start=0 end=2100 Exit_status=-1
10/14/2026 18:23:00;E;13.head;user=carol gro
`

func oldWorkload(t *testing.T) *Workload {
	w, err := ReadAccounting("books", fstest.MapFS{
		"2026/20261014": {Data: []byte(strings.ReplaceAll(oldBooks, "\n", "\r\n"))},
		"README":        {Data: []byte("not a day")},
	})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestOldAccountingFiles(t *testing.T) {
	w := oldWorkload(t)
	got := fmt.Sprintln(w.Epoch, w.Dropped, w.Damaged, w.FirstDamaged, w.slots)
	for _, j := range w.Jobs {
		got += fmt.Sprintln(j.ID, j.User, j.asked.Queue, j.Submit, j.Runtime, j.Walltime, j.Procs)
	}
	if want := "1000 2 1 books/2026/20261014:8 map[n1:2]\n9 alice batch 0 600 3600 2\n10 bob long 0 300 0 2\n11[3] carol batch 10 1 7200 1\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestCompareNamesWhoGainsAndWhatIsRefused(t *testing.T) {
	w := oldWorkload(t)
	config := &spec.Spec{Policy: spec.Policy{Scheduler: spec.DefaultScheduler()}, Queues: map[string]spec.Queue{
		"batch": {Enabled: true, Started: true, Max: resource.List{Walltime: 3600}},
		"long":  {Enabled: true, Started: true, QueuePolicy: spec.QueuePolicy{Priority: 1}},
	}}
	after, err := Replay(t.Context(), w, config, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	c := Compare(replayed(t, w, spec.EASY), after)
	got := fmt.Sprint(c.Overall.Before.MeanWait, c.Overall.After.MeanWait, c.Refusals)
	for _, change := range append(c.Users, c.Sizes...) {
		got += fmt.Sprint(" ", change.Name, ":", change.Gain())
	}
	if want := "300 150 [{its walltime is outside the bound of queue batch, 01:00:00 1 11[3]}] bob:600 alice:-300 carol:0 1:0 2-4:300"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
