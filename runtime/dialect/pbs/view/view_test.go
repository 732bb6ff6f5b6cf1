package view

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The expected layouts are those of TORQUE 6.1.3, blanks at the ends of lines included.

func written(write func(w *strings.Builder)) string {
	var b strings.Builder
	write(&b)
	return b.String()
}

func expect(t *testing.T, write func(w *strings.Builder), lines ...string) {
	t.Helper()
	if diff := cmp.Diff(append(lines, ""), strings.Split(written(write), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestRows(t *testing.T) {
	expect(t, func(w *strings.Builder) {
		w.WriteString(RowsHeader)
		Row(w, &api.JobRow{ID: job.NewID(0), Name: "envjob", Owner: "alice", Queue: "batch", State: "C", CPU: new(resource.Duration)}, "head")
		Row(w, &api.JobRow{ID: job.NewID(3).Array(), Name: "averyveryverylongjobname_123", Owner: "alice", Queue: "batch", State: "Q"}, "head")
	},
		"Job ID                    Name             User            Time Use S Queue",
		"------------------------- ---------------- --------------- -------- - -----",
		"0.head                     envjob           alice           00:00:00 C batch          ",
		"3[].head                   ...ngjobname_123 alice                  0 Q batch          ")
}

func TestWide(t *testing.T) {
	now := time.Unix(1798199732, 0)
	two := idset.Range(0, 1)
	running := job.Job{ID: job.NewID(0), Owner: "alice", Phase: job.Active,
		Options: job.Options{Name: "envjob", Queue: "batch", Resources: resource.List{Nodes: "2:ppn=2", Walltime: 300, Mem: resource.Bytes(200 << 20)}},
		Attempt: &job.Attempt{Started: now.Add(-3 * time.Second), Parts: []job.Part{{Share: job.Share{Node: "n2", Slots: two}}, {Share: job.Share{Node: "head", Slots: two}}}}}
	requeued := running
	requeued.ID, requeued.Phase, requeued.Name = job.NewID(2), job.Waiting, "averyveryverylongjobname"
	requeued.Resources = resource.List{Nodes: "2:ppn=4", Walltime: 360000}
	expect(t, func(w *strings.Builder) {
		w.WriteString(WideHeader("head"))
		Wide{Hosts: true}.Row(w, &api.Job{Job: running, State: "R"}, "head", now)
		Wide{Hosts: true}.Row(w, &api.Job{Job: requeued, State: "Q"}, "head", now)
	},
		"", "head: ",
		"                                                                                  Req'd       Req'd       Elap",
		"Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   Time",
		"----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - ---------",
		"0.head                  alice       batch    envjob                0     2      4     200mb  00:05:00 R  00:00:03",
		"   n2/0-1+head/0-1",
		"2.head                  alice       batch    averyveryverylon    --      2      8       --  100:00:00 Q       -- ",
		"    -- ")
}

func TestQueuesAndServer(t *testing.T) {
	counts := api.Counts{Queued: 1, Running: 1, Held: 4, Waiting: 1}
	batch := api.Queue{Name: "batch", Queue: spec.Queue{Enabled: true, Started: true}}
	mx := api.Queue{Name: "mx", Queue: batch.Queue, Jobs: api.Counts{Held: 1}}
	mx.MaxRunning, mx.Max = 3, resource.List{Mem: resource.Bytes(1 << 30), CPUTime: 3600, Walltime: 600, NodeCount: 2}
	expect(t, func(w *strings.Builder) {
		QueueLimits(w, "head", []api.Queue{batch, mx}, Unit{})
		batch.Jobs = counts
		Queues(w, []api.Queue{batch})
		Server(w, api.Cluster{Name: "head", Jobs: counts, Settings: spec.Server{Scheduling: true}})
	},
		"", "server: head", "",
		"Queue            Memory CPU Time Walltime Node  Run Que Lm  State",
		"---------------- ------ -------- -------- ----  --- --- --  -----",
		"batch              --      --       --      --    0   0 --   E R",
		"mx                  1gb 01:00:00 00:10:00     2   0   1  3   E R",
		"                                               ----- -----",
		"                                                   0     1",
		"Queue              Max    Tot   Ena   Str   Que   Run   Hld   Wat   Trn   Ext T   Cpt",
		"----------------   ---   ----    --    --   ---   ---   ---   ---   ---   --- -   ---",
		"batch                0      7   yes   yes     1     1     4     1     0     0 E     0",
		"Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext   Com Status    ",
		"----------------   ---   ---   ---   ---   ---   ---   ---   ---   --- ----------",
		"head                 0     7     1     1     4     1     0     0     0 Active    ")
}

func TestWrapping(t *testing.T) {
	a := Attributes{
		{Name: "state_count", Value: "Transit:0 Queued:1 Held:4 Waiting:1 Running:1 Exiting:0 Complete:0 "},
		{Name: "Variable_List", Value: "PBS_O_QUEUE=batch,PBS_O_HOME=/home/alice,PBS_O_LOGNAME=alice,PBS_O_SHELL=/bin/bash,PBS_O_LANG=C," +
			"PBS_O_WORKDIR=/home/alice/w,PBS_O_HOST=head,PBS_O_SERVER=head"},
		{Name: "comment", Value: "a\nJob Id: 9\x1b"},
	}
	expect(t, func(w *strings.Builder) { a.WriteFull(w, "Job Id: 0.head", true) },
		"Job Id: 0.head",
		"    state_count = Transit:0 Queued:1 Held:4 Waiting:1 Running:1 Exiting:0 Comp", "\tlete:0 ",
		"    Variable_List = PBS_O_QUEUE=batch,PBS_O_HOME=/home/alice,",
		"\tPBS_O_LOGNAME=alice,PBS_O_SHELL=/bin/bash,PBS_O_LANG=C,",
		"\tPBS_O_WORKDIR=/home/alice/w,PBS_O_HOST=head,PBS_O_SERVER=head",
		`    comment = a\nJob Id: 9\x1b`, "")
}

func TestXML(t *testing.T) {
	a := Attributes{{Name: "ctime", Time: time.Unix(5, 0)}, {Name: "R.a", Value: "1"}, {Name: "R.b", Value: "<&\x01\xff\n"}}
	got := written(func(w *strings.Builder) { a.WriteXML(w, "Job") })
	if want := "<Job><ctime>5</ctime><R><a>1</a><b>&lt;&amp;\ufffd\ufffd&#xA;</b></R></Job>"; got != want {
		t.Errorf("got %s", got)
	}
	if err := xml.Unmarshal([]byte(got), new(struct{})); err != nil {
		t.Error(err)
	}
}
