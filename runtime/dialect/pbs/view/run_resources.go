package view

import (
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// runResources are those of -l that say where and how a job runs, in the form that qsub reads.
func (a *Attributes) runResources(o *job.Options) {
	if o.Nice != nil {
		a.number("Resource_List.nice", *o.Nice)
	}
	if w := o.Warning; w.Signal != 0 {
		a.text("Resource_List.signal", job.SignalName(w.Signal)+"@"+strconv.Itoa(int(w.Before)))
	}
	if o.Hosts.Include != "" {
		a.text("Resource_List.hostlist", joinHosts(o.Hosts.Include)+"*")
	} else {
		a.text("Resource_List.hostlist", joinHosts(o.Hosts.Only))
	}
	a.text("Resource_List.excludenodes", joinHosts(o.Hosts.Exclude))
	a.text("Resource_List.prologue", o.Prologue)
	a.text("Resource_List.epilogue", o.Epilogue)
}

func joinHosts(list hostlist.List) string { return strings.Join(list.Patterns(), "+") }
