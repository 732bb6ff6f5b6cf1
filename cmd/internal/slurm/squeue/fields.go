package squeue

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/format"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

type (
	row   = *jobs.Row
	field = format.Field[row]
)

// The kinds of field, by what the server must send for them.
const (
	brief = iota
	detail
	command
)

const none = "N/A"

func jobFields() []field {
	return slices.Concat(briefFields(), fixedFields(), format.OfKind(detail, detailFields()...),
		format.OfKind(command, optional('o', "Command", "COMMAND", row.Command)))
}

func optional(letter byte, names, heading string, value func(row) string) field {
	return format.Text(letter, names, heading, func(r row) string { return jobs.OrNull(value(r)) })
}

func ordered(f field, order func(a, b row) int) field {
	f.Order = order
	return f
}

func duration[R any](letter byte, names, heading string, value func(R) resource.Duration) format.Field[R] {
	text := func(r R) string {
		if d := value(r); d < resource.MaxDuration {
			return slurm.FormatShortDuration(d)
		}
		return "UNLIMITED"
	}
	return format.Field[R]{Letter: letter, Names: names, Heading: heading, Value: text, Order: format.By(value), Uncut: true}
}

// moment sorts what has no time last.
func moment(letter byte, names, heading string, value func(row) time.Time) field {
	f := format.Text(letter, names, heading, func(r row) string { return r.Lister.Clock.Time(value(r), none) })
	return ordered(f, format.By(func(r row) int64 {
		if t := value(r); !t.IsZero() {
			return t.Unix()
		}
		return math.MaxInt64
	}))
}

func likelyStart() field {
	return moment(0, "LikelyStart", "LIKELY_START", func(r row) time.Time { return r.LikelyStart })
}

func byID(a, b row) int { return a.FirstID().Compare(b.FirstID()) }

func byNode(a, b row) int { return hostlist.Compare(a.BatchHost(), b.BatchHost()) }

// byPriority puts held jobs below all others, whose priorities may be negative.
func byPriority(a, b row) int {
	return cmp.Compare(cmp.Or(a.Priority(), math.MinInt64), cmp.Or(b.Priority(), math.MinInt64))
}

func timeLeft(r row) resource.Duration {
	if r.Limit() >= resource.MaxDuration {
		return resource.MaxDuration
	}
	return max(0, r.Limit()-r.Brief.Elapsed)
}

func briefFields() []field {
	fraction := func(r row) string { return fmt.Sprintf("%.14f", float64(r.Priority())/math.MaxUint32) }
	return []field{
		ordered(format.Text('i', "JobArrayID", "JOBID", row.Label), byID),
		ordered(format.Number('A', "JobID", "JOBID", func(r row) int64 { return slurm.RawID(r.ID) }), byID),
		format.Number('F', "ArrayJobID", "ARRAY_JOB_ID", func(r row) int64 { return r.ID.Number() }),
		ordered(format.Text('K', "ArrayTaskID", "ARRAY_TASK_ID", func(r row) string { return cmp.Or(r.Tasks(), none) }), byID),
		format.Text('j', "Name", "NAME", func(r row) string { return r.Brief.Name }),
		format.Text('u', "UserName", "USER", func(r row) string { return r.Brief.Owner }),
		format.Text('U', "UserID", "UID", func(r row) string { return r.Lister.People.UID(r.Brief.Owner) }),
		format.Text('P', "Partition", "PARTITION", func(r row) string { return r.Brief.Queue }),
		format.Text('t', "StateCompact", "ST", func(r row) string { return r.State.Short() }),
		format.Text('T', "State", "STATE", func(r row) string { return string(r.State) }),
		format.Text('r', "Reason", "REASON", row.Reason),
		format.Text('R', "ReasonList", "NODELIST(REASON)", row.NodesOrReason),
		ordered(format.Text('N', "NodeList", "NODELIST", row.NodeList), byNode),
		ordered(format.Text('B', "BatchHost", "EXEC_HOST", func(r row) string { return cmp.Or(r.BatchHost(), "n/a") }), byNode),
		format.Number('D', "NumNodes", "NODES", func(r row) int { return r.Brief.NodeCount }),
		format.Number(0, "MaxNodes", "MAX_NODES", func(r row) int { return r.Brief.NodeCount }),
		format.Number('C', "NumCPUs", "CPUS", func(r row) int { return r.Brief.Procs }),
		format.Number(0, "MaxCPUs", "MAX_CPUS", func(r row) int { return r.Brief.Procs }),
		duration('M', "TimeUsed", "TIME", func(r row) resource.Duration { return r.Brief.Elapsed }),
		duration('l', "TimeLimit", "TIME_LIMIT", row.Limit),
		duration('L', "TimeLeft", "TIME_LEFT", timeLeft),
		ordered(format.Number('Q', "PriorityLong", "PRIORITY", row.Priority), byPriority),
		ordered(format.Text('p', "Priority", "PRIORITY", fraction), byPriority),
		format.Number(0, "exit_code", "EXIT_CODE", waitStatus),
		format.Text(0, "Cluster", "CLUSTER", func(r row) string { return r.Lister.Server }),
	}
}

// waitStatus is the end as wait(2) has it.
func waitStatus(r row) int {
	if r.Exit() == nil {
		return 0
	}
	code, signal := show.CodeAndSignal(*r.Exit())
	return code<<8 | signal
}

func pendingSeconds(r row) int64 {
	until := r.Lister.Clock.Now
	if r.State != show.Pending {
		until = r.Start()
	}
	return max(0, int64(until.Sub(r.Job().Created).Seconds()))
}

func flag(names, heading string, value func(row) bool) field {
	return format.Text(0, names, heading, func(r row) string { return jobs.Bit(value(r)) })
}

func detailFields() []field {
	memory := func(r row) int64 {
		bytes, _ := r.Memory()
		return bytes
	}
	return []field{
		optional('a', "Account", "ACCOUNT", func(r row) string { return r.Job().Account }),
		optional('q', "QOS", "QOS", func(r row) string { return r.Job().QOS }),
		optional('k', "Comment", "COMMENT", func(r row) string { return r.Job().Note }),
		optional('w', "WCKey", "WCKEY", func(r row) string { return r.Job().Tag }),
		optional('v', "Reservation", "RESERVATION", row.Reservation),
		optional('f', "Feature", "FEATURES", row.Features),
		optional('E', "Dependency", "DEPENDENCY", row.Dependency),
		optional('W', "Licenses", "LICENSES", row.Licenses),
		optional('Y', "SchedNodes", "SCHEDNODES", func(r row) string { return jobs.Fold(r.Brief.Detail.Reserved) }),
		format.Text('g', "GroupName", "GROUP", func(r row) string { return r.Job().Group }),
		format.Text('G', "GroupID", "GROUP", func(r row) string { return r.Lister.People.GID(r.Job().Group) }),
		format.Text('h', "OverSubscribe", "OVER_SUBSCRIBE", row.OverSubscribe),
		format.Text('n', "ReqNodes", "REQ_NODES", row.RequiredNodes),
		format.Text('x', "ExcNodes", "EXC_NODES", func(r row) string { return string(r.Job().Hosts.Exclude) }),
		format.Text('Z', "WorkDir", "WORK_DIR", row.WorkDir),
		format.Text('b', "tres-per-node gres", "TRES_PER_NODE", func(r row) string { return cmp.Or(r.Gres(), none) }),
		format.Text(0, "tres-alloc tres", "TRES_ALLOC", func(r row) string { return r.TRES().String() }),
		format.Text(0, "AllocNodes", "ALLOC_NODES", func(r row) string { return r.Job().SubmitHost }),
		format.Text(0, "STDIN", "STDIN", row.Stdin),
		format.Text(0, "STDOUT", "STDOUT", func(r row) string { return r.Output(job.StandardOutput) }),
		format.Text(0, "STDERR", "STDERR", func(r row) string { return r.Output(job.StandardError) }),
		ordered(format.Text('m', "MinMemory", "MIN_MEMORY", row.MinMemory), format.By(memory)),
		format.Number('c', "MinCpus", "MIN_CPUS", row.MinProcs),
		format.Number('y', "Nice", "NICE", row.Nice),
		format.Number(0, "NumTasks", "TASKS", row.TaskCount),
		format.Number(0, "cpus-per-task", "CPUS_PER_TASK", row.ProcsPerTask),
		format.Number(0, "NTPerNode", "NTASKS_PER_NODE", row.TasksPerNode),
		format.Number(0, "RestartCnt", "RESTART_COUNT", row.Restarts),
		format.Number(0, "PendingTime", "PENDING_TIME", pendingSeconds),
		flag("Requeue", "REQUEUE", func(r row) bool { return r.Job().Rerunnable() }),
		flag("BatchFlag", "BATCH_FLAG", func(r row) bool { return !r.Job().Interactive }),
		moment('V', "SubmitTime", "SUBMIT_TIME", func(r row) time.Time { return r.Job().Created }),
		moment('S', "StartTime", "START_TIME", row.Start),
		likelyStart(),
		moment('e', "EndTime", "END_TIME", row.End),
		moment(0, "EligibleTime", "ELIGIBLE_TIME", row.Eligible),
		moment(0, "AccrueTime", "ACCRUE_TIME", row.Eligible),
	}
}

// fixedFields are for what no job here can ask for, and have Slurm's value for a job that does not.
func fixedFields() []field {
	fixed := format.Fixed[row]
	return []field{
		fixed('d', "MinTmpDisk", "MIN_TMP_DISK", "0"),
		fixed('s', "", "", ""),
		fixed('z', "SCT", "S:C:T", "*:*:*"),
		fixed('H', "Sockets", "SOCKETS_PER_NODE", "*"),
		fixed('I', "Cores", "CORES_PER_SOCKET", "*"),
		fixed('J', "Threads", "THREADS_PER_CORE", "*"),
		fixed('O', "Contiguous", "CONTIGUOUS", "0"),
		fixed('X', "CoreSpec", "CORE_SPEC", none),
		fixed(0, "admin_comment", "ADMIN_COMMENT", jobs.Null),
		fixed(0, "BurstBuffer", "BURST_BUFFER", jobs.Null),
		fixed(0, "Network", "NETWORK", jobs.Null),
		fixed(0, "Deadline", "DEADLINE", none),
		fixed(0, "HetJobID", "HET_JOB_ID", none),
		fixed(0, "NTPerCore", "NTASKS_PER_CORE", none),
		fixed(0, "NTPerSocket", "NTASKS_PER_SOCKET", none),
		fixed(0, "ResizeTime", "RESIZE_TIME", none),
		fixed(0, "MinTime", "TIME_MIN", "0:00"),
		fixed(0, "Reboot", "REBOOT", "0"),
		// What a job asks for in these ways is shown for each node.
		fixed(0, "tres-per-job", "TRES_PER_JOB", none),
		fixed(0, "tres-per-task", "TRES_PER_TASK", none),
	}
}

func stepFields() []format.Field[*jobs.Step] {
	type step = *jobs.Step
	id := format.Text('i', "StepID", "STEPID", step.Label)
	id.Order = func(a, b step) int { return byID(a.Row, b.Row) }
	start := format.Text('S', "StartTime", "START_TIME", func(s step) string { return s.Lister.Clock.Time(s.Started, none) })
	start.Order = func(a, b step) int { return a.Started.Compare(b.Started) }
	return []format.Field[step]{
		id, start,
		format.Text('j', "StepName", "NAME", func(s step) string { return s.Name }),
		format.Text('P', "Partition", "PARTITION", func(s step) string { return s.Brief.Queue }),
		format.Text('u', "UserName", "USER", func(s step) string { return s.Brief.Owner }),
		format.Text('U', "UserID", "UID", func(s step) string { return s.Lister.People.UID(s.Brief.Owner) }),
		format.Text('N', "Nodes", "NODELIST", func(s step) string { return jobs.Fold(s.Nodes) }),
		format.Text(0, "StepState", "STATE", func(s step) string { return string(s.State) }),
		format.Text(0, "ArrayTaskID", "ARRAY_TASK_ID", func(s step) string { return cmp.Or(s.Row.Tasks(), none) }),
		format.Number(0, "ArrayJobID", "ARRAY_JOB_ID", func(s step) int64 { return s.ID.Number() }),
		format.Number(0, "JobID", "JOBID", func(s step) int64 { return slurm.RawID(s.ID) }),
		format.Number('A', "NumTasks", "TASKS", func(s step) int { return s.Tasks }),
		format.Number(0, "NumCPUs", "CPUS", func(s step) int { return s.Procs }),
		duration('M', "TimeUsed", "TIME", func(s step) resource.Duration { return max(0, resource.Seconds(s.Lister.Clock.Now.Sub(s.Started))) }),
		duration('l', "TimeLimit", "TIME_LIMIT", step.Limit),
	}
}
