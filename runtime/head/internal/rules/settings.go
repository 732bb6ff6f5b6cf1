package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const setFeature = "feature"

// Note is j's ruling, or a new one, for the caller to change and give to the job.
func Note(j *job.Job) *job.Ruling {
	var r job.Ruling
	if j.Ruling != nil {
		r = *j.Ruling
	}
	if r.Set == nil {
		r.Own = job.Own{Account: j.Account, Priority: j.Priority, NoRerun: j.NoRerun, Exclusive: j.Exclusive}
	}
	return &r
}

// Apply gives the job a rule's settings. Its resources get them when they are next worked out from Asked.
func Apply(j *job.Job, settings []job.Setting) {
	r := Note(j)
	r.Set = slices.Clone(r.Set)
	for _, s := range settings {
		switch s.Name {
		case job.SetAccount:
			j.Account = s.Value
		case job.SetPriority:
			priority, _ := strconv.Atoi(s.Value) // it was made from a number
			j.Priority = &priority
		case job.SetExclusive:
			j.Exclusive = s.Value == "true"
		case job.SetRerunnable:
			if j.Interactive {
				continue
			}
			j.NoRerun = new(s.Value != "true")
		}
		r.Set = append(slices.DeleteFunc(r.Set, func(earlier job.Setting) bool { return replaces(s, earlier) }), s)
	}
	if r.Set != nil {
		j.Ruling = r
	}
}

// replaces reports whether a job can have only one of two settings.
func replaces(s, earlier job.Setting) bool {
	isMemory := func(s job.Setting) bool { return s.Name == "mem" || s.Name == "pmem" }
	return s.Name == earlier.Name && s.Name != setFeature || isMemory(s) && isMemory(earlier)
}

// Asked is j.Asked with what rules have set.
func Asked(j *job.Job) resource.List {
	list := j.Asked
	for _, s := range j.Ruling.Settings() {
		list = withSetting(list, s)
	}
	return list
}

func withSetting(l resource.List, s job.Setting) resource.List {
	switch s.Name {
	case job.SetAccount, job.SetPriority, job.SetRerunnable:
		return l
	case job.SetExclusive:
		if s.Value != "true" {
			l.NodeAccess = "shared"
		}
		return l
	case setFeature:
		return l // it is added to the defaults too: see WithFeatures
	}
	var set resource.List
	_ = set.Set(s.Name, s.Value) // it comes from a checked configuration
	return set.WithDefaults(l)
}

// WithFeatures adds the node properties that rules have set to a list.
func WithFeatures(l resource.List, r *job.Ruling) resource.List {
	for _, s := range r.Settings() {
		if s.Name == setFeature && !hasFeature(l, s.Value) {
			l.Feature = strings.TrimPrefix(l.Feature+":"+s.Value, ":")
		}
	}
	return l
}

func hasFeature(l resource.List, property string) bool {
	return slices.Contains(strings.Split(l.Feature, ":"), property)
}

// Undo gives the job its owner's options back, so that nothing that one queue's rules gave it goes with it to the next.
func Undo(j *job.Job) {
	if j.Ruling == nil {
		return
	}
	r := *j.Ruling
	for _, s := range r.Set {
		switch s.Name {
		case job.SetAccount:
			j.Account = r.Own.Account
		case job.SetPriority:
			j.Priority = r.Own.Priority
		case job.SetExclusive:
			j.Exclusive = r.Own.Exclusive
		case job.SetRerunnable:
			j.NoRerun = r.Own.NoRerun
		}
	}
	r.Set = nil
	j.Ruling = &r
	if r.Via == nil && r.Asked == nil {
		j.Ruling = nil
	}
}

// Holds reports whether the job has the value of a setting.
func Holds(j *job.Job, s job.Setting) bool {
	switch s.Name {
	case job.SetRerunnable:
		return j.Interactive || Value(j, s.Name) == s.Value
	case setFeature:
		return hasFeature(j.Resources, s.Value)
	case "mem", "pmem":
		has, _ := resource.ParseSize(Value(j, s.Name)) // none is zero
		set, _ := resource.ParseSize(s.Value)
		return has.Bytes() == set.Bytes()
	}
	return Value(j, s.Name) == s.Value
}

// Value is what the job has of a field that rules can set, or "".
func Value(j *job.Job, name string) string {
	switch name {
	case job.SetAccount:
		return j.Account
	case job.SetPriority:
		return strconv.Itoa(priorityOf(j))
	case job.SetRerunnable:
		return strconv.FormatBool(j.Rerunnable())
	case job.SetExclusive:
		return strconv.FormatBool(j.Exclusive || !shares(j.Requested().NodeAccess))
	case "qos":
		return cmp.Or(j.Requested().QOS, j.QOS)
	}
	for resourceName, text := range j.Requested().All() {
		if resourceName == name {
			return text
		}
	}
	return ""
}

// rivalOf names the rule whose setting has replaced s, if there is one.
func rivalOf(j *job.Job, s job.Setting) string {
	for _, other := range j.Ruling.Settings() {
		if other.Rule != s.Rule && replaces(other, s) && Holds(j, other) {
			return "rule " + other.Rule + " sets " + other.Name + "=" + other.Value
		}
	}
	return ""
}
