package scontrol

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// find gives the rows of show job and show step.
func (c *control) find(ctx context.Context, args []string, steps bool) ([]*jobs.Row, []jobs.Pick, error) {
	picks, err := jobs.ParsePicks(strings.Join(args, ","), steps)
	if err != nil {
		return nil, nil, failure("scontrol_print_job error: Invalid job id specified")
	}
	c.Detail = true
	c.Commands = !steps
	rows, unknown, err := c.List(ctx, picks)
	if err == nil && (len(unknown) > 0 || len(picks) > 0 && len(rows) == 0) {
		err = &api.Error{Code: api.UnknownJob}
	}
	return rows, picks, err
}

func (c *control) showJobs(ctx context.Context, args []string) error {
	rows, _, err := c.find(ctx, args, false)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		c.sayNone("No jobs in the system")
	}
	for _, r := range rows {
		c.print(slices.Concat(c.jobStanding(r), c.jobTimes(r), c.jobSize(r), jobFiles(r)))
	}
	return nil
}

func (c *control) jobStanding(r *jobs.Row) (lines record) {
	j := r.Job()
	first := fmt.Sprintf("JobId=%d", slurm.RawID(r.ID))
	if tasks := r.Tasks(); tasks != "" {
		first += fmt.Sprintf(" ArrayJobId=%d ArrayTaskId=%s", r.ID.Number(), tasks)
	}
	if r.SlotLimit != nil {
		first += fmt.Sprintf(" ArrayTaskThrottle=%d", *r.SlotLimit)
	}
	lines.add("%s JobName=%s", first, r.Brief.Name)
	lines.add("UserId=%s(%s) GroupId=%s(%s) MCS_label=N/A", j.Owner, c.People.UID(j.Owner), j.Group, c.People.GID(j.Group))
	line := fmt.Sprintf("Priority=%d Nice=%d Account=%s QOS=%s", r.Priority(), r.Nice(), jobs.OrNull(j.Account), jobs.OrNull(j.QOS))
	if j.Tag != "" {
		line += " WCKey=" + j.Tag
	}
	lines.add("%s", line)
	lines.add("JobState=%s Reason=%s Dependency=%s", r.State, r.Reason(), jobs.OrNull(r.Dependency()))
	lines.add("Requeue=%s Restarts=%d BatchFlag=%s Reboot=0 ExitCode=%s", jobs.Bit(j.Rerunnable()), r.Restarts(), jobs.Bit(!j.Interactive), show.ExitCode(r.Exit()))
	if c.details {
		lines.add("DerivedExitCode=%s", show.ExitCode(worstStep(r.Attempt())))
	}
	return lines
}

// worstStep is the end of the step with the highest code. The attempt and the result may be nil.
func worstStep(a *job.Attempt) (worst *job.Exit) {
	if a == nil {
		return nil
	}
	for _, s := range a.Steps.List() {
		if worst == nil || cmp.Or(cmp.Compare(s.Exit.Code, worst.Code), cmp.Compare(s.Exit.Signal, worst.Signal)) > 0 {
			worst = &s.Exit
		}
	}
	return worst
}

func (c *control) time(t time.Time) string { return c.Clock.Time(t, "Unknown") }

func (c *control) jobTimes(r *jobs.Row) (lines record) {
	lines.add("RunTime=%s TimeLimit=%s TimeMin=N/A", slurm.FormatDuration(r.Brief.Elapsed), show.Limit(r.Limit(), slurm.FormatDuration))
	lines.add("SubmitTime=%s EligibleTime=%s", c.time(r.Job().Created), c.time(r.Eligible()))
	lines.add("AccrueTime=%s", c.time(r.Eligible()))
	lines.add("StartTime=%s EndTime=%s Deadline=N/A", c.time(r.Start()), c.time(r.End()))
	var suspended time.Time
	var before resource.Duration
	if r.State == show.Suspended {
		suspended = r.Attempt().Suspended
		before = r.Brief.Elapsed
	}
	lines.add("SuspendTime=%s SecsPreSuspend=%d", c.Clock.Time(suspended, "None"), before)
	return lines
}

func (c *control) jobSize(r *jobs.Row) (lines record) {
	j := r.Job()
	lines.add("Partition=%s AllocNode:Sid=%s:0", j.Queue, j.SubmitHost)
	lines.add("ReqNodeList=%s ExcNodeList=%s", jobs.OrNull(r.RequiredNodes()), jobs.OrNull(string(j.Hosts.Exclude)))
	if reserved := r.Brief.Detail.Reserved; reserved != nil {
		lines.add("NodeList= SchedNodeList=%s", jobs.Fold(reserved))
	} else {
		lines.add("NodeList=%s", r.NodeList())
	}
	lines.addSet("BatchHost", r.BatchHost())
	nodes := strconv.Itoa(r.Brief.NodeCount)
	if r.State == show.Pending && r.Brief.NodeCount > 1 && !r.Shape()[0].Packed {
		nodes += "-" + nodes // the least and the most
	}
	lines.add("NumNodes=%s NumCPUs=%d NumTasks=%d CPUs/Task=%d ReqB:S:C:T=0:0:*:*", nodes, r.Brief.Procs, r.TaskCount(), r.ProcsPerTask())
	lines.add("TRES=%s", r.TRES())
	lines.add("Socks/Node=* NtasksPerN:B:S:C=%d:0:*:* CoreSpec=*", r.TasksPerNode())
	if a := r.Attempt(); a != nil && c.details {
		lines = append(lines, shares(a)...)
	}
	unit := "Node"
	if _, perProc := r.Memory(); perProc {
		unit = "CPU"
	}
	lines.add("MinCPUsNode=%d MinMemory%s=%s MinTmpDiskNode=0", r.MinProcs(), unit, r.MinMemory())
	lines.add("Features=%s DelayBoot=00:00:00", jobs.OrNull(r.Features()))
	lines.addSet("Reservation", r.Reservation())
	lines.add("OverSubscribe=%s Contiguous=0 Licenses=%s Network=(null)", r.OverSubscribe(), jobs.OrNull(r.Licenses()))
	return lines
}

func shares(a *job.Attempt) (lines record) {
	total := jobs.Null
	if gpus := show.Allocated(a).Named.Get(resource.GPUs); gpus > 0 {
		total = fmt.Sprintf("gpu:%d", gpus)
	}
	lines.add("JOB_GRES=%s", total)
	for _, p := range a.Parts {
		gres := ""
		if !p.GPUs.IsZero() {
			gres = fmt.Sprintf("gpu:%d(IDX:%s)", p.GPUs.Len(), p.GPUs)
		}
		lines.add("  Nodes=%s CPU_IDs=%s Mem=%d GRES=%s", p.Node, p.Slots, slurm.Megabytes(p.Mem), gres)
	}
	return lines
}

func jobFiles(r *jobs.Row) (lines record) {
	j := r.Job()
	lines.add("Command=%s", jobs.OrNull(r.Command()))
	lines.add("WorkDir=%s", r.WorkDir())
	lines.addSet("Comment", j.Note)
	if !j.Interactive {
		lines.add("StdErr=%s", r.Output(job.StandardError))
		lines.add("StdIn=%s", r.Stdin())
		lines.add("StdOut=%s", r.Output(job.StandardOutput))
	}
	lines.addSet("TresPerNode", r.Gres())
	if events := mailEvents(j.MailPoints); events != "" {
		lines.add("MailUser=%s MailType=%s", cmp.Or(strings.Join(j.MailUsers, ","), j.Owner), events)
	}
	return lines
}

func mailEvents(points string) string {
	var events []string
	if strings.Contains(points, "b") {
		events = append(events, "BEGIN")
	}
	if strings.Contains(points, "e") {
		events = append(events, "END")
	}
	// END comes with the mail of an abort.
	if strings.Contains(points, "f") || strings.Contains(points, "a") && strings.Trim(points, "589j") != "ae" {
		events = append(events, "FAIL")
	}
	for _, tenths := range "985" {
		if strings.ContainsRune(points, tenths) {
			events = append(events, "TIME_LIMIT_"+string(tenths)+"0")
		}
	}
	if strings.Contains(points, "j") {
		events = append(events, "ARRAY_TASKS")
	}
	return strings.Join(events, ",")
}

func (c *control) showSteps(ctx context.Context, args []string) error {
	rows, picks, err := c.find(ctx, args, true)
	if err != nil {
		return err
	}
	steps := jobs.StepsOf(rows, picks)
	switch {
	case len(steps) > 0:
	case len(picks) > 0:
		c.notFound("Job step", args[0])
	default:
		c.sayNone("No job steps in the system")
	}
	for _, s := range steps {
		var lines record
		lines.add("StepId=%s UserId=%s StartTime=%s TimeLimit=%s", s.Label(), c.People.UID(s.Brief.Owner), c.time(s.Started), show.Limit(s.Limit(), slurm.FormatDuration))
		lines.add("State=%s Partition=%s NodeList=%s", s.State, s.Brief.Queue, jobs.Fold(s.Nodes))
		lines.add("Nodes=%d CPUs=%d Tasks=%d Name=%s Network=(null)", len(s.Nodes), s.Procs, s.Tasks, s.Name)
		c.print(lines)
	}
	return nil
}
