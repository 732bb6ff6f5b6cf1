package acct

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/people"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// The formats of sacct itself, of --brief and of --long.
const (
	defaultFormat = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
	briefFormat   = "JobID,State,ExitCode"
	longFormat    = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask," +
		"AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed," +
		"State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead," +
		"MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES," +
		"AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode," +
		"TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve," +
		"TRESUsageOutTot"
)

const lackingFields = "AssocID DBIndex Flags Layout QOSRAW ReservationId SubmitLine WCKeyID"

// unmeasured has the widths of the fields for what no node measures. They are empty, as in a Slurm
// that does not gather them, so that a format which has one among others still works.
var unmeasured = map[string]int{
	"AveCPUFreq": 10, "AveDiskRead": 14, "AveDiskWrite": 14, "AvePages": 10, "ConsumedEnergy": 14, "ConsumedEnergyRaw": 17,
	"MaxDiskRead": 12, "MaxDiskReadNode": 15, "MaxDiskReadTask": 15, "MaxDiskWrite": 12, "MaxDiskWriteNode": 16,
	"MaxDiskWriteTask": 16, "MaxPages": 8, "MaxPagesNode": 12, "MaxPagesTask": 14, "MaxVMSizeNode": 14, "MaxVMSizeTask": 14,
	"MinCPU": 10, "MinCPUNode": 10, "MinCPUTask": 10, "SystemCPU": 10, "UserCPU": 10, "TRESUsageInAve": 14,
	"TRESUsageInMax": 14, "TRESUsageInMaxNode": 18, "TRESUsageInMaxTask": 18, "TRESUsageInMin": 14,
	"TRESUsageInMinNode": 18, "TRESUsageInMinTask": 18, "TRESUsageInTot": 14, "TRESUsageOutAve": 15, "TRESUsageOutMax": 15,
	"TRESUsageOutMaxNode": 19, "TRESUsageOutMaxTask": 19, "TRESUsageOutMin": 15, "TRESUsageOutMinNode": 19,
	"TRESUsageOutMinTask": 19, "TRESUsageOutTot": 15,
}

type (
	field = columns.Field[*row]
	value = func(*row) string
)

// wording is what the values of fields depend on besides the row.
type wording struct {
	cluster string
	clock   show.Clock
	units   units
	people  people.Directory
}

// fields are in alphabetical order, which decides what a short name means.
func (w *wording) fields() []field {
	all := slices.Concat(w.identityFields(), w.timeFields(), w.sizeFields(), w.usageFields(), columns.Lacking[*row](lackingFields))
	for name, width := range unmeasured {
		all = append(all, column(name, width, always("")))
	}
	slices.SortFunc(all, func(a, b field) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return all
}

func column(name string, width int, v value) field { return field{Name: name, Width: width, Value: v} }

// wholeColumn is one whose values are never cut.
func wholeColumn(name string, width int, v value) field {
	return field{Name: name, Width: width, Whole: true, Value: v}
}

func when(applies func(*row) bool, v value) value {
	return func(r *row) string {
		if !applies(r) {
			return ""
		}
		return v(r)
	}
}

func ofJob(v value) value  { return when(func(r *row) bool { return r.step == "" }, v) }
func ofStep(v value) value { return when(func(r *row) bool { return r.step != "" }, v) }
func always(text string) value {
	return func(*row) string { return text }
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (w *wording) identityFields() []field {
	return []field{
		column("JobID", -12, (*row).id),
		column("JobIDRaw", -12, (*row).rawID),
		column("JobName", 10, func(r *row) string { return r.name }),
		column("Cluster", 10, func(*row) string { return w.cluster }),
		column("Account", 10, func(r *row) string { return r.job.Account }),
		column("User", 9, ofJob(func(r *row) string { return r.job.Owner })),
		wholeColumn("UID", 6, ofJob(func(r *row) string { return w.people.UID(r.job.Owner) })),
		column("Group", 9, ofJob(func(r *row) string { return r.job.Group })),
		wholeColumn("GID", 6, ofJob(func(r *row) string { return w.people.GID(r.job.Group) })),
		column("Partition", 10, ofJob(func(r *row) string { return r.job.Queue })),
		column("QOS", 10, ofJob(func(r *row) string { return r.job.QOS })),
		column("Reservation", 20, ofJob(func(r *row) string { return r.job.Resources.Reservation })),
		column("Constraints", 19, ofJob(constraints)),
		column("Comment", 14, ofJob(func(r *row) string { return r.job.Note })),
		column("WCKey", 10, ofJob(func(r *row) string { return r.job.Tag })),
		column("WorkDir", 20, ofJob(func(r *row) string { return cmp.Or(r.job.InitDir, r.job.WorkDir) })),
		column("State", 10, w.state),
		column("Reason", 22, ofJob(func(r *row) string { return cmp.Or(r.reason, show.NoReason) })),
		column("Priority", 10, when(func(r *row) bool { return r.priority != nil }, func(r *row) string { return decimal(*r.priority) })),
		column("ExitCode", 8, func(r *row) string { return show.ExitCode(r.exit) }),
		column("DerivedExitCode", 15, ofJob(func(r *row) string { return show.ExitCode(r.derivedExit()) })),
		// No job here has any of these.
		column("AdminComment", 15, always("")),
		column("SystemComment", 15, always("")),
		column("BlockID", 16, always("")),
		column("Container", 19, always("")),
		column("McsLabel", 12, always("")),
		column("ReqCPUFreq", 10, always("Unknown")),
		column("ReqCPUFreqGov", 13, always("Unknown")),
		column("ReqCPUFreqMax", 13, always("Unknown")),
		column("ReqCPUFreqMin", 13, always("Unknown")),
	}
}

func (w *wording) state(r *row) string {
	if r.cancelledBy == "" {
		return string(r.state)
	}
	return string(r.state) + " by " + w.people.UID(r.cancelledBy)
}

func constraints(r *row) string {
	shape, _ := r.job.Resources.Shape() // the server stores no job whose shape is bad
	if len(shape) == 0 {
		return ""
	}
	return strings.Join(shape[0].Needs, "&")
}

func (w *wording) timeFields() []field {
	moment := func(t time.Time) string { return w.clock.Time(t, "Unknown") }
	// waited is from when it was eligible until it started or was cancelled.
	waited := func(r *row) int64 {
		if r.eligible.IsZero() {
			return 0
		}
		return wholeSeconds(cmp.Or(r.started, r.ended, w.clock.Now).Sub(r.eligible))
	}
	return []field{
		column("Submit", 19, func(r *row) string { return moment(r.submitted) }),
		column("Eligible", 19, func(r *row) string { return moment(r.eligible) }),
		column("Start", 19, func(r *row) string {
			if r.state.Over() {
				return w.clock.Time(r.started, "None")
			}
			return moment(r.started)
		}),
		column("End", 19, func(r *row) string { return moment(r.ended) }),
		wholeColumn("Elapsed", 10, func(r *row) string { return duration(wholeSeconds(r.elapsed)) }),
		wholeColumn("ElapsedRaw", 10, func(r *row) string { return decimal(wholeSeconds(r.elapsed)) }),
		wholeColumn("Suspended", 10, func(r *row) string { return duration(wholeSeconds(r.suspended)) }),
		wholeColumn("CPUTime", 10, func(r *row) string { return duration(r.procSeconds()) }),
		wholeColumn("CPUTimeRAW", 10, func(r *row) string { return decimal(r.procSeconds()) }),
		wholeColumn("Reserved", 10, ofJob(func(r *row) string { return duration(waited(r)) })),
		wholeColumn("ResvCPU", 10, ofJob(func(r *row) string { return duration(waited(r) * int64(r.size().CPUs)) })),
		wholeColumn("ResvCPURAW", 10, ofJob(func(r *row) string { return decimal(waited(r) * int64(r.size().CPUs)) })),
		column("Timelimit", 10, ofJob(func(r *row) string { return r.limit(slurm.FormatDuration(r.job.Resources.Walltime)) })),
		column("TimelimitRaw", 10, ofJob(func(r *row) string { return r.limit(decimal(minutes(r.job.Resources.Walltime))) })),
	}
}

func (r *row) procSeconds() int64 { return wholeSeconds(r.elapsed) * int64(r.held.CPUs) }

// limit is the text, or Slurm's word for a job without a time limit.
func (r *row) limit(text string) string {
	walltime := r.job.Resources.Walltime
	if walltime == 0 && r.attempt == nil {
		return "Partition_Limit"
	}
	return show.Limit(walltime, func(resource.Duration) string { return text })
}

func (w *wording) sizeFields() []field {
	procs := func(r *row) string { return strconv.Itoa(r.size().CPUs) }
	asked := func(r *row) show.TRES {
		if r.step != "" {
			return r.held
		}
		return show.Asked(r.job.Resources)
	}
	return []field{
		column("AllocCPUS", 10, procs),
		column("NCPUS", 10, procs),
		column("ReqCPUS", 8, func(r *row) string { return strconv.Itoa(asked(r).CPUs) }),
		column("AllocNodes", 10, func(r *row) string { return strconv.Itoa(r.held.Nodes) }),
		column("NNodes", 8, func(r *row) string { return strconv.Itoa(r.size().Nodes) }),
		column("ReqNodes", 8, func(r *row) string { return strconv.Itoa(asked(r).Nodes) }),
		column("NodeList", 15, func(r *row) string { return cmp.Or(jobs.Fold(r.nodes), "None assigned") }),
		column("NTasks", 8, ofStep(func(r *row) string { return strconv.Itoa(r.tasks) })),
		column("ReqMem", 10, ofJob(func(r *row) string { return w.units.requested(asked(r).Mem) })),
		column("ReqTRES", 10, ofJob(func(r *row) string { return w.units.tres(asked(r), false) })),
		column("AllocTRES", 10, func(r *row) string { return w.units.tres(r.held, r.step != "") }),
	}
}

func (w *wording) usageFields() []field {
	// Only the peak of the largest task is measured, so there is a mean only if it is alone.
	oneTask := func(r *row) bool { return r.tasks == 1 }
	isScript := func(r *row) bool { return r.step == slurm.BatchStep }
	mem := func(r *row) string { return w.units.measured(r.mem) }
	vmem := func(r *row) string { return w.units.measured(r.vmem) }
	return []field{
		column("TotalCPU", 10, func(r *row) string { return cpuTime(r.cpu) }),
		column("AveCPU", 10, ofStep(func(r *row) string { return duration(wholeSeconds(r.cpu) / int64(max(1, r.tasks))) })),
		column("MaxRSS", 10, ofStep(mem)),
		column("AveRSS", 10, when(oneTask, mem)),
		column("MaxRSSNode", 10, func(r *row) string { return r.memNode }),
		column("MaxRSSTask", 10, when(func(r *row) bool { return oneTask(r) && r.mem > 0 }, always("0"))),
		column("MaxVMSize", 10, when(isScript, vmem)),
		column("AveVMSize", 10, when(isScript, vmem)),
	}
}
