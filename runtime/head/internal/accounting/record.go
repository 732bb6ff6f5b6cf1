// Package accounting writes the daily accounting files in TORQUE's format.
package accounting

import (
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Record is one line of a day's file.
type Record struct {
	Day  string `json:"day"` // the file's name
	Line string `json:"line"`
}

// Book makes the records of one server at one moment.
type Book struct {
	Server string
	Now    time.Time
}

// Queued records that a job entered a queue.
func (b Book) Queued(j *job.Job) Record { return b.record('Q', j, field("queue", j.Queue)) }

// Deleted records who asked for a job's deletion.
func (b Book) Deleted(j *job.Job, by string) Record { return b.record('D', j, field("requestor", by)) }

// Aborted records that the server gave a job up.
func (b Book) Aborted(j *job.Job) Record { return b.record('A', j) }

// Requeued records that a job will run again.
func (b Book) Requeued(j *job.Job) Record { return b.record('R', j) }

// Started records the start of an attempt. The trailing blank is TORQUE's.
func (b Book) Started(j *job.Job) Record { return b.record('S', j, append(describe(j), "")...) }

// Ended records the end of an attempt.
func (b Book) Ended(j *job.Job) Record {
	a := j.Attempt
	used := a.Usage()
	fields := append(describe(j),
		number("session", a.Session),
		number("total_execution_slots", a.Procs()),
		number("unique_node_count", len(a.Parts)),
		number("end", a.End(b.Now).Unix()),
		number("Exit_status", pbs.ExitStatus(a.Result.Exit)),
		number("resources_used.cput", int64(resource.Seconds(used.CPU))),
		number("resources_used.vmem", used.VMem>>10)+"kb",
		field("resources_used.walltime", resource.Seconds(used.Wall).String()),
		number("resources_used.mem", used.Mem>>10)+"kb",
		number("resources_used.energy_used", 0))
	if used.GPU.Measured > 0 {
		fields = append(fields, number("resources_used.gput", int64(resource.Seconds(used.GPU.Busy))), number("resources_used.gpuutil", used.GPU.Percent()))
	}
	if used.GPU != (job.GPUUsage{}) {
		fields = append(fields, number("resources_used.gpumem", used.GPU.Mem>>10)+"kb")
	}
	// Otherwise a reader works the charge out from the slots and the walltime.
	if a.Rate != nil || a.Granted != 0 {
		fields = append(fields, decimal("charge_rate", a.HourlyCharge()), decimal("charge", j.RunCharge()))
	}
	return b.record('E', j, fields...)
}

func describe(original *job.Job) []string {
	j := *original
	j.Phase = job.Active // as at the attempt's start
	j.OrderTimes()
	fields := append(make([]string, 0, 32), field("user", j.Owner), field("group", j.Group))
	if j.Account != "" {
		fields = append(fields, field("account", j.Account))
	}
	fields = append(fields, field("jobname", j.Name), field("queue", j.Queue),
		number("ctime", j.Created.Unix()), number("qtime", j.Queued.Unix()), number("etime", j.Eligible.Unix()),
		number("start_count", j.Attempt.Number), number("start", j.Attempt.Started.Unix()),
		field("owner", j.Owner+"@"+j.SubmitHost), field("exec_host", j.Attempt.ExecHost()))
	if held := j.Attempt.ExecResources(); held != "" {
		fields = append(fields, field("exec_resources", held))
	}
	list := j.Resources
	list.NodeCount = len(j.Attempt.Parts)
	for name, text := range list.All() {
		fields = append(fields, field("Resource_List."+name, text))
	}
	if list.Nodes != "" {
		fields = append(fields, field("Resource_List.neednodes", string(list.Nodes)))
	}
	fields = append(fields, exact("user", j.Owner)...)
	fields = append(fields, exact("group", j.Group)...)
	fields = append(fields, exact("account", j.Account)...)
	return append(fields, schedulingOptions(&j)...)
}

// exact is a second field for a name that its own field had to change, such as "domain users".
func exact(name, value string) []string {
	if !strings.ContainsFunc(value, isSeparator) {
		return nil
	}
	return []string{"exact_" + name + "=" + url.PathEscape(value)}
}

func isSeparator(c rune) bool {
	return c == ';' || c <= ' ' || c > '~' && (unicode.IsSpace(c) || unicode.IsControl(c))
}

// schedulingOptions are what a replay needs besides the resources. TORQUE has no such fields, so each appears only when set.
func schedulingOptions(j *job.Job) (fields []string) {
	if j.Extension != "" {
		fields = append(fields, field("x", strings.ReplaceAll(j.Extension, ";", "|")))
	}
	if j.Priority != nil && *j.Priority != 0 {
		fields = append(fields, number("Priority", *j.Priority))
	}
	if !j.Rerunnable() {
		fields = append(fields, field("Rerunable", "False"))
	}
	if j.Exclusive {
		fields = append(fields, field("node_exclusive", "True"))
	}
	if j.Interactive {
		fields = append(fields, field("interactive", "True"))
	}
	if names := j.Resources.Beyond(j.Asked); names != nil {
		fields = append(fields, field("defaulted", strings.Join(names, ",")))
	}
	return fields
}

// field replaces the separators in a value, since the format has no quoting.
func field(name, value string) string {
	return name + "=" + strings.Map(func(c rune) rune {
		if isSeparator(c) {
			return '_'
		}
		return c
	}, value)
}

func number[T int | int64](name string, n T) string {
	return name + "=" + strconv.FormatInt(int64(n), 10)
}

func decimal(name string, x float64) string {
	return name + "=" + strconv.FormatFloat(math.Round(x*1e9)/1e9, 'f', -1, 64)
}

func (b Book) record(kind byte, j *job.Job, fields ...string) Record {
	stamp := b.Now
	if kind == 'E' && j.Attempt.End(stamp).After(stamp) { // the clock was stepped back
		stamp = j.Attempt.End(stamp).In(stamp.Location())
	}
	head := stamp.Format(stampLayout) + ";" + string(kind) + ";" + j.ID.On(b.Server) + ";"
	return Record{b.Now.Format(dayLayout), head + strings.Join(fields, " ") + "\n"}
}
