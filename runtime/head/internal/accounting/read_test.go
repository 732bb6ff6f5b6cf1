package accounting

import (
	"fmt"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func TestAnEndRecordReadsBack(t *testing.T) {
	j := &job.Job{
		Owner: "alice", SubmitHost: "login1", Created: time.Unix(100, 0), Queued: time.Unix(200, 0), Eligible: time.Unix(300, 0),
		Options: job.Options{
			Group: "lab", Queue: "batch", Account: "physics", Extension: "QOS:hi;GRES:matlab", Priority: new(-5), NoRerun: new(true), Exclusive: true,
			Resources: resource.List{Nodes: "1:ppn=3:gpus=2", Walltime: 60},
		},
		Attempt: &job.Attempt{Started: time.Unix(400, 0), Parts: []job.Part{{Share: job.Share{Node: "n1", Slots: idset.Of(0, 1, 3)}}}, Result: &job.Result{Exit: job.Exit{Code: 2}}},
	}
	book := Book{"lab", time.Unix(500, 0)}
	var r Reader
	if e, err := r.Parse(book.Started(j).Line); e != nil || err != nil {
		t.Errorf("a start record gives %v, %v", e, err)
	}
	e, err := r.Parse(book.Ended(j).Line)
	must(t, err)
	got := fmt.Sprintln(e.User, e.Group, e.SubmitHost, e.Created, e.Queued, e.Eligible, e.Start, e.Failed, e.Slots, e.Procs, e.GPUs,
		e.Queue, e.Account, e.Extension, *e.Priority, *e.NoRerun, e.Exclusive, e.Resources.Walltime)
	if want := "alice lab login1 100 200 300 400 true 3 3 2 batch physics QOS:hi;GRES:matlab -5 true true 00:01:00\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestATypeAloneIsReadAsOneGPU(t *testing.T) {
	var r Reader
	e, err := r.Parse("10/14/2026 18:00:00;E;1.lab;user=alice queue=batch Exit_status=0 Resource_List.gputype=a100")
	must(t, err)
	if e.GPUs != 1 || e.Resources.GPUType != "a100" {
		t.Errorf("it has %d GPUs of type %q", e.GPUs, e.Resources.GPUType)
	}
}

func TestDamagedEndRecords(t *testing.T) {
	const whole = "10/14/2026 18:00:00;E;1.lab;user=alice queue=batch Exit_status=0"
	var r Reader
	_, err := r.Parse(whole)
	must(t, err)
	for _, line := range []string{
		"scribble", whole[:22], whole[:len(whole)-14], whole + " user=", whole + " start=soon", whole + " end=99999999999999",
		whole + " total_execution_slots=-1", whole + " resources_used.walltime=long", "10/14/2026 18:00:00;E;first;" + whole[28:],
	} {
		if e, err := r.Parse(line); err == nil {
			t.Errorf("%q gives %v", line, e)
		}
	}
}
