package view

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// proNames are PBS Pro's for the attributes that TORQUE calls otherwise.
var proNames = map[string]string{
	"start_time": "stime", "comp_time": "obittime", "start_count": "run_count",
	"submit_args": "Submit_arguments", "submit_host": "Submit_Host", "job_array_id": "array_index",
	"job_array_request": "array_indices_submitted",
}

// ProJob is the attributes of qstat -f -F json: those of Job, under PBS Pro's names and with its states.
func ProJob(j *api.Job, server string, now time.Time) Attributes {
	var a Attributes
	for _, attribute := range Job(j, server, now) {
		switch name := attribute.Name; {
		case name == "Variable_List":
			a.proVariables(j, server)
			continue
		case name == "job_state":
			attribute.Value = proState(j)
		case name == "exit_status" || name == "Walltime.Remaining" || name == "Resource_List.ncpus" || name == "Resource_List.ngpus":
			continue
		case proNames[name] != "":
			attribute.Name = proNames[name]
		}
		a = append(a, attribute)
	}
	a.proExitStatus(j)
	shape, _ := j.Resources.Shape() // the server accepted it
	a.number("Resource_List.ncpus", shape.Procs())
	if shape.GPUs() > 0 {
		a.number("Resource_List.ngpus", shape.GPUs())
	}
	if run := currentAttempt(j); run != nil {
		a.number("resources_used.ncpus", run.Procs())
	}
	if _, element := j.ID.Index(); element {
		a.text("array_id", j.ID.Array().On(server))
	} else if j.Array != nil {
		a.truth("array", true)
	}
	return a
}

// proDeleted is the status by which PSI/J knows a cancelled job. It takes a finished job without any for a success.
const proDeleted = 265

func (a *Attributes) proExitStatus(j *api.Job) {
	neverRan := j.State == job.StateComplete && j.ExitStatus == nil
	if neverRan || j.Exit != nil && j.Exit.Kind == job.ExitDeleted {
		a.number("Exit_status", proDeleted)
	} else if j.ExitStatus != nil {
		a.number("Exit_status", *j.ExitStatus)
	}
}

func proState(j *api.Job) string {
	switch {
	case j.State == job.StateComplete:
		return "F"
	case j.State == job.StateRunning && j.Array != nil:
		return "B"
	}
	return string(j.State)
}

func (a *Attributes) proVariables(j *api.Job, server string) {
	for _, variable := range variableList(j, server) {
		name, value, _ := strings.Cut(variable, "=")
		*a = append(*a, Attribute{Name: "Variable_List." + name, Value: value})
	}
}

// proTexts are the attributes that are text even if they look like numbers.
var proTexts = map[string]bool{"Job_Name": true, "Account_Name": true, "queue": true, "server": true, "euser": true, "egroup": true, "Submit_arguments": true}

var wholeNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(0|-?[1-9][0-9]{0,14})$`) })

// proValue is a JSON value as PBS Pro writes it: a whole number has no quotes.
type proValue struct {
	Attribute
	isText bool
}

func (v proValue) json() json.RawMessage {
	if !v.Time.IsZero() {
		return json.RawMessage(strconv.Quote(v.Time.Local().Format(time.ANSIC)))
	}
	if !v.isText && wholeNumber().MatchString(v.Value) {
		return json.RawMessage(v.Value)
	}
	return compactJSON(v.Value)
}

func compactJSON[T any](value T) json.RawMessage {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // strings, and maps of what this has encoded
	return bytes.TrimSpace(text.Bytes())
}

// ProJSON is the attributes as one object, in which a name with a dot nests. Each line but the first begins with indent.
func (a Attributes) ProJSON(indent string) []byte {
	members := map[string]json.RawMessage{}
	groups := map[string]map[string]json.RawMessage{}
	for _, attribute := range a {
		value := proValue{attribute, proTexts[attribute.Name]}.json()
		group, name, nested := strings.Cut(attribute.Name, ".")
		if !nested {
			members[group] = value
			continue
		}
		if groups[group] == nil {
			groups[group] = map[string]json.RawMessage{}
		}
		groups[group][name] = value
	}
	for name, group := range groups {
		members[name] = compactJSON(group)
	}
	var text bytes.Buffer
	_ = json.Indent(&text, compactJSON(members), indent, "    ") // it is valid
	return text.Bytes()
}
