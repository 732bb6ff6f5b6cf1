package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Job is the attributes of qstat -f, in TORQUE's order.
func Job(j *api.Job, server string, now time.Time) Attributes {
	a := make(Attributes, 0, 64)
	a.text("Job_Name", j.Name)
	a.text("Job_Owner", j.Owner+"@"+j.SubmitHost)
	a.usage(j, now)
	a.text("job_state", string(j.State))
	a.text("queue", j.Queue)
	a.text("server", server)
	a.text("Account_Name", j.Account)
	a.text("Checkpoint", "u")
	a.date("ctime", j.Created)
	a.text("depend", dependencies(j, server))
	a.text("Error_Path", j.Stderr.String())
	if run := currentAttempt(j); run != nil {
		a.text("exec_host", run.ExecHost())
		a.text("exec_gpus", execGPUs(run))
		a.text("exec_resources", run.ExecResources())
	}
	a.date("Execution_Time", j.After)
	a.text("Hold_Types", j.AllHolds().String())
	if j.Interactive {
		a.truth("interactive", true)
	}
	a.text("Join_Path", cmp.Or(j.Join, "n"))
	a.text("Keep_Files", cmp.Or(j.Keep, "n"))
	a.text("Mail_Points", cmp.Or(j.MailPoints, "a"))
	a.text("Mail_Users", strings.Join(j.MailUsers, ","))
	a.date("mtime", j.Modified)
	a.text("Output_Path", j.Stdout.String())
	a.number("Priority", *cmp.Or(j.Priority, new(0)))
	a.date("qtime", j.Queued)
	a.truth("Rerunable", j.Rerunnable())
	a.resources(j.Resources)
	a.runResources(&j.Options)
	if run := currentAttempt(j); run != nil && run.Session != 0 {
		a.number("session_id", run.Session)
	}
	a.text("Shell_Path_List", j.Shell)
	a.text("stagein", staging(j.StageIn))
	a.text("stageout", staging(j.StageOut))
	a.text("Variable_List", variables(j, server))
	a.text("euser", j.Owner)
	a.text("egroup", j.Group)
	a.text("queue_type", "E")
	a.progress(j, now)
	a.submission(j)
	return a
}

// currentAttempt leaves out the last run of a job that waits to run again.
func currentAttempt(j *api.Job) *job.Attempt {
	if j.Phase == job.Waiting {
		return nil
	}
	return j.Attempt
}

func (a *Attributes) usage(j *api.Job, now time.Time) {
	run := currentAttempt(j)
	if run == nil {
		return
	}
	used := run.Usage()
	a.text("resources_used.cput", resource.Seconds(used.CPU).String())
	a.text("resources_used.vmem", kilobytes(used.VMem))
	a.text("resources_used.walltime", resource.Seconds(run.Elapsed(now)).String())
	a.text("resources_used.mem", kilobytes(used.Mem))
	a.number("resources_used.energy_used", 0)
	a.gpuUsage(used.GPU)
}

func kilobytes(bytes int64) string { return strconv.FormatInt(bytes>>10, 10) + "kb" }

func (a *Attributes) resources(l resource.List) {
	if shape, err := l.Shape(); err == nil {
		if l.Procs == 0 && l.NCPUs == 0 {
			l.NodeCount = shape.Nodes()
		}
		if l.Select != "" && l.Mem.IsZero() && l.AsksMemory() {
			l.Mem = resource.Bytes(shape.Mem())
		}
	}
	for name, text := range l.All() {
		a.text("Resource_List."+name, text)
	}
}

func (a *Attributes) progress(j *api.Job, now time.Time) {
	run := currentAttempt(j)
	if run != nil && run.Undelivered != "" {
		a.text("sched_hint", "Unable to copy files back - "+run.Undelivered)
	}
	a.text("comment", j.Comment)
	if j.State != job.StateHeld && j.State != job.StateWaiting {
		a.date("etime", j.Eligible)
	}
	if j.ExitStatus != nil {
		a.number("exit_status", *j.ExitStatus)
	}
	if j.Payload != nil {
		a.text("submit_args", j.Payload.SubmitArgs)
	}
	if index, element := j.ID.Index(); element {
		a.number("job_array_id", index)
	} else if j.Array != nil && j.Array.SlotLimit != nil {
		a.text("job_array_request", fmt.Sprintf("%s%%%d", j.Array.Indices, *j.Array.SlotLimit))
	} else if j.Array != nil {
		a.text("job_array_request", j.Array.Indices.String())
	}
	if j.Umask != nil {
		a.number("umask", *j.Umask)
	}
	if run != nil {
		a.date("start_time", run.Started)
		if limit := j.Resources.Walltime; limit != 0 && j.Phase == job.Active {
			a.number("Walltime.Remaining", int(limit-resource.Seconds(run.Elapsed(now))))
		}
	}
	if j.Attempt != nil {
		a.number("start_count", j.Attempt.Number)
	}
	a.truth("fault_tolerant", j.FaultTolerant)
	a.date("comp_time", j.Ended)
	a.number("job_radix", 0)
	if run != nil && j.Phase == job.Complete {
		a.text("total_runtime", strconv.FormatFloat(run.Elapsed(now).Seconds(), 'f', 6, 64))
	}
}

func (a *Attributes) submission(j *api.Job) {
	a.text("submit_host", j.SubmitHost)
	a.text("init_work_dir", cmp.Or(j.InitDir, j.WorkDir))
	if j.Payload != nil {
		a.text("job_arguments", string(j.Payload.Arguments))
	}
	if j.Exclusive {
		a.truth("node_exclusive", true)
	}
	if j.X11 {
		a.truth("forward_x11", true)
	}
	if j.KillDelay != nil {
		a.number("user_kill_delay", int(*j.KillDelay))
	}
	a.text("x", j.Extension)
	a.number("request_version", 1)
}

func execGPUs(run *job.Attempt) string {
	var gpus []string
	for _, p := range run.Parts {
		for gpu := range p.GPUs.All() {
			gpus = append(gpus, p.Node+"-gpu/"+strconv.Itoa(gpu))
		}
	}
	return strings.Join(gpus, "+")
}

func staging(files []job.Staging) string {
	items := make([]string, len(files))
	for i, f := range files {
		items[i] = f.Local + "@" + cmp.Or(f.Remote.Host, "localhost") + ":" + f.Remote.Path
	}
	return strings.Join(items, ",")
}

func variables(j *api.Job, server string) string {
	list := variableList(j, server)
	for i, variable := range list {
		list[i] = strings.ReplaceAll(variable, ",", `\,`)
	}
	return strings.Join(list, ",")
}

func variableList(j *api.Job, server string) []string {
	if j.Payload == nil {
		return nil
	}
	list := []string{"PBS_O_QUEUE=" + j.SubmitQueue}
	for _, v := range j.Payload.Variables {
		list = append(list, string(v))
	}
	if j.InitDir != "" {
		list = append(list, "PBS_O_INITDIR="+j.InitDir)
	}
	return append(list, "PBS_O_WORKDIR="+j.WorkDir, "PBS_O_HOST="+j.SubmitHost, "PBS_O_SERVER="+server)
}

// dependencies is in the form that -W depend= reads.
func dependencies(j *api.Job, server string) string {
	var b strings.Builder
	if j.Awaited > 0 {
		b.WriteString(",on:" + strconv.Itoa(j.Awaited))
	}
	last := ""
	for _, list := range [][]job.Dependency{j.Depends, j.Dependents} {
		for _, d := range list {
			kind := string(d.Type)
			if d.On.IsArray() && strings.HasPrefix(kind, "after") {
				kind = choose(d.Type == job.After, "afterstart", kind) + "array"
			}
			if kind != last {
				b.WriteString("," + kind)
			}
			last = kind
			b.WriteString(":" + d.On.String())
			if d.Count > 0 {
				fmt.Fprintf(&b, "[%d]", d.Count)
			}
			b.WriteString("." + server)
		}
	}
	return strings.TrimPrefix(b.String(), ",")
}
