package acct

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func at(hour int) time.Time { return time.Date(2026, 3, 4, hour, 0, 0, 0, time.Local) }

// twoNodeJob was submitted at 1 o'clock, started at 2 and lost at 4.
func twoNodeJob() *job.Job {
	const mib = 1 << 20
	a := &job.Attempt{Number: 1, Started: at(2), Result: &job.Result{}, Parts: []job.Part{
		{Share: job.Share{Node: "n1", Slots: idset.Range(0, 1), Mem: 1024 * mib}, Usage: job.Usage{Wall: 2 * time.Hour, CPU: time.Hour, Mem: 100 * mib}},
		{Share: job.Share{Node: "n2", Slots: idset.Of(0), Mem: 512 * mib}, Usage: job.Usage{CPU: 2 * time.Hour, Mem: 412 * mib}},
	}}
	for _, s := range []job.Step{
		{Number: 0, Name: "fit", Parts: idset.Range(0, 1), Tasks: 3, Procs: 3, Started: at(2), Ended: at(3),
			StepResult: job.StepResult{Exit: job.Exit{Code: 4}, CPU: 179*time.Minute + 500*time.Millisecond, Mem: 1234 << 10}},
		{Number: 1, Name: "sh", Parts: idset.Of(1), Tasks: 1, Procs: 1, Started: at(3), Ended: at(3),
			StepResult: job.StepResult{Exit: job.Exit{Kind: job.ExitSignalled, Signal: 9}}},
		{Number: 2, Name: "last", Parts: idset.Of(1), Tasks: 1, Procs: 1, Started: at(3)},
	} {
		a.Steps += s.Line()
	}
	return &job.Job{ID: job.NewID(7), Phase: job.Complete, Created: at(1), Eligible: at(1), Ended: at(4), Attempt: a, Exit: new(job.ExitLost.Exit())}
}

func TestRowsOfAJobWithSteps(t *testing.T) {
	for args, want := range map[string]string{
		"-o jobid,state,exitcode,derived":       "7|NODE_FAIL|1:0|4:0 7.batch|NODE_FAIL|1:0| 7.0|FAILED|4:0| 7.1|CANCELLED|0:9| 7.2|NODE_FAIL|1:0|",
		"-o totalcpu,maxrss,maxrssnode":         "03:00:00|| 00:59.500|412M|n2 02:59:00|1234K| 00:00:00|| 00:00:00||",
		"-j 7.0,7.batch -o alloctres":           "cpu=2,mem=1G,node=1 cpu=3,mem=1.50G,node=2",
		"-j 7.0 -X -o jobid,cputime,resvcpuraw": "7|06:00:00|10800",
		"-j 7.0 --units M -o maxrss":            "1.21M",
		"-j 7.0 --noconvert -o maxrss":          "1263616",
		"-N n1 -o jobid,nodelist":               "7|n[1-2] 7.batch|n1 7.0|n[1-2]",
		"-S 03:30 -T -o jobid,elapsed":          "7|00:30:00 7.batch|00:30:00 7.2|00:30:00",
		"-S 04:01":                              "",
		"-E 00:59":                              "",
		"-E 01:30 -o jobid":                     "7",
		"-s PD -S 01:30 -o jobid":               "7",
		"-s PD -S 02:30":                        "",
		"-s R -S 02:30 -X -o jobid":             "7",
		"-s R":                                  "",
		"-s NF -S 03:00":                        "",
		"-s NF -j 7 -X -o jobid":                "7",
		"-s F -j 7":                             "",
		"-i 3-1k":                               "",
	} {
		r := &report{wording: wording{clock: show.Clock{Now: at(12)}}}
		uses, _, err := getopt.Scan(r.options(), strings.Fields("-P "+args), getopt.Anywhere)
		if err == nil {
			err = getopt.Apply(uses...)
		}
		if err != nil {
			t.Fatal(args, err)
		}
		table, err := r.settle()
		if err != nil {
			t.Fatal(args, err)
		}
		s := search{filter: &r.filter, now: at(12), describe: func(run *row, now time.Time) string { return r.lines(table, run, now) }}
		got := s.text([]row{latestRow(twoNodeJob(), waiting{}, at(12))})
		if got = strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("sacct %s gives %q, not %q", args, got, want)
		}
	}
}

func TestEfficiencyCountsAllNodes(t *testing.T) {
	r := latestRow(twoNodeJob(), waiting{}, at(12))
	want := "CPU Utilized: 03:00:00\nCPU Efficiency: 50.00% of 06:00:00 core-walltime\nJob Wall-clock time: 02:00:00\n" +
		"Memory Utilized: 512.00 MB\nMemory Efficiency: 33.33% of 1.50 GB\n"
	if got := efficiency(&r, "uni"); !strings.Contains(got, want) {
		t.Errorf("seff gives:\n%s", got)
	}
}
