package spec

import (
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Rule selects jobs, and says what must hold for them.
type Rule struct {
	Whose
	Interactive *bool      `json:"interactive,omitempty"`
	Asks        []string   `json:"asks,omitempty"`
	Above       JobAmounts `json:"above,omitzero"`
	UpTo        JobAmounts `json:"upTo,omitzero"`
	Except      Whose      `json:"except,omitzero"`

	Require []string              `json:"require,omitempty"`
	Forbid  []string              `json:"forbid,omitempty"`
	Refuse  bool                  `json:"refuse,omitempty"`
	Min     JobAmounts            `json:"min,omitzero"`
	Max     JobAmounts            `json:"max,omitzero"`
	MinPer  map[string]JobAmounts `json:"minPer,omitempty"` // by "procs", "nodes" or "gpus"
	MaxPer  map[string]JobAmounts `json:"maxPer,omitempty"`
	Set     JobSettings           `json:"set,omitzero"`

	Message  string    `json:"message,omitempty"`
	Examples []Example `json:"examples,omitempty"`
}

// Whose names jobs by their credentials. A nil list says nothing, and an empty one names no job.
type Whose struct {
	Queues   []string `json:"queues,omitzero"`
	Users    []string `json:"users,omitzero"`
	Groups   []string `json:"groups,omitzero"`
	Accounts []string `json:"accounts,omitzero"`
	QOS      []string `json:"qos,omitzero"`
}

// JobAmounts are totals of one job. Nil is not set, since zero is a bound like any other.
type JobAmounts struct {
	Procs     *int               `json:"procs,omitempty"`
	Nodes     *int               `json:"nodes,omitempty"`
	GPUs      *int               `json:"gpus,omitempty"`
	Mem       *resource.Size     `json:"mem,omitempty"`
	Walltime  *resource.Duration `json:"walltime,omitempty"`
	ProcHours *float64           `json:"procHours,omitempty"`
	GPUHours  *float64           `json:"gpuHours,omitempty"`
	Elements  *int               `json:"elements,omitempty"`
	Priority  *int               `json:"priority,omitempty"`
	Resources Resources          `json:"resources,omitempty"`
}

// JobAmount is one of JobAmounts, in bytes, seconds, hours or units.
type JobAmount struct {
	Name  string
	Value float64
	// Named is whether it is one of the site's own resources.
	Named, IsSize bool
}

// List is the amounts that are set.
func (a JobAmounts) List() []JobAmount {
	var list []JobAmount
	list = withAmount(list, "procs", a.Procs)
	list = withAmount(list, "nodes", a.Nodes)
	list = withAmount(list, "gpus", a.GPUs)
	if a.Mem != nil {
		list = append(list, JobAmount{Name: "mem", Value: float64(a.Mem.Bytes()), IsSize: true})
	}
	list = withAmount(list, "walltime", a.Walltime)
	list = withAmount(list, "procHours", a.ProcHours)
	list = withAmount(list, "gpuHours", a.GPUHours)
	list = withAmount(list, "elements", a.Elements)
	list = withAmount(list, "priority", a.Priority)
	for _, name := range names(a.Resources) {
		q := a.Resources[name]
		list = append(list, JobAmount{Name: name, Value: float64(q.Value), Named: true, IsSize: q.IsSize})
	}
	return list
}

func withAmount[N ~int | ~int64 | ~float64](list []JobAmount, name string, value *N) []JobAmount {
	if value == nil {
		return list
	}
	return append(list, JobAmount{Name: name, Value: float64(*value)})
}

// JobSettings are the values that a rule can give a job. A zero field is not set.
type JobSettings struct {
	Account     string            `json:"account,omitempty"`
	QOS         string            `json:"qos,omitempty"`
	Partition   string            `json:"partition,omitempty"`
	Reservation string            `json:"advres,omitempty"`
	Feature     string            `json:"feature,omitempty"`
	Walltime    resource.Duration `json:"walltime,omitempty"`
	Mem         resource.Size     `json:"mem,omitzero"`
	PMem        resource.Size     `json:"pmem,omitzero"`
	Priority    *int              `json:"priority,omitempty"`
	Rerunnable  *bool             `json:"rerunnable,omitempty"`
	Exclusive   *bool             `json:"exclusive,omitempty"`
}

// Resources is the settings that are resources of qsub -l.
func (s JobSettings) Resources() resource.List {
	return resource.List{
		QOS: s.QOS, Partition: s.Partition, Reservation: s.Reservation, Feature: s.Feature,
		Walltime: s.Walltime, Mem: s.Mem, PMem: s.PMem,
	}
}

// List is the settings as the named rule gives them to a job.
func (s JobSettings) List(rule string) []job.Setting {
	var list []job.Setting
	add := func(name, value string) { list = append(list, job.Setting{Rule: rule, Name: name, Value: value}) }
	if s.Account != "" {
		add(job.SetAccount, s.Account)
	}
	for name, text := range s.Resources().All() {
		add(name, text)
	}
	if s.Priority != nil {
		add(job.SetPriority, strconv.Itoa(*s.Priority))
	}
	if s.Rerunnable != nil {
		add(job.SetRerunnable, strconv.FormatBool(*s.Rerunnable))
	}
	if s.Exclusive != nil {
		add(job.SetExclusive, strconv.FormatBool(*s.Exclusive))
	}
	return list
}

// Traits are the built-in words of a rule's asks, require and forbid.
var Traits = []string{
	"account", "advres", "array", "cput", "exclusive", "feature", "gpus", "gputype", "host", "interactive",
	"mem", "nodes", "partition", "priority", "procs", "qos", "rerunnable", "walltime",
}

// Example is a job that tests a rule.
type Example struct {
	Qsub   string   `json:"qsub"`
	User   string   `json:"user,omitempty"`
	Groups []string `json:"groups,omitempty"`
	Host   string   `json:"host,omitempty"`
	Expect Verdict  `json:"expect"`
	Gets   Outcome  `json:"gets,omitzero"`
}

// Verdict is what becomes of a submission.
type Verdict string

// The verdicts.
const (
	Accepted Verdict = "accepted"
	Refused  Verdict = "refused"
)

// Outcome is what an accepted example must have.
type Outcome struct {
	Queue string `json:"queue,omitempty"`
	JobSettings
}
