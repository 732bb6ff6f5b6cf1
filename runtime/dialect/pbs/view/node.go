package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
)

// NodeStates is the words of a node's state. One that is partly used is free.
func NodeStates(n *api.Node) []string {
	var states []string
	switch {
	case n.Power == api.PowerWaking:
		states = append(states, "waking")
	case n.Power.Saving():
		states = append(states, "asleep")
	case n.Reboot.Out():
		states = append(states, "down", "rebooting")
	case n.Down:
		states = append(states, "down")
	}
	if n.Offline || n.Draining || n.Away != "" {
		states = append(states, "offline")
	}
	used := 0
	for _, j := range n.Jobs {
		used += j.Slots.Len()
	}
	if used > 0 && used >= n.NP {
		states = append(states, "job-exclusive")
	}
	if states == nil {
		return []string{"free"}
	}
	return states
}

// NodeNote is the administrator's note, and why else the node takes no jobs.
func NodeNote(n *api.Node) string {
	var notes []string
	for _, note := range []string{n.Note, n.Fault, n.Describe(), choose(n.Draining, "draining: no longer in the configuration", "")} {
		if note != "" {
			notes = append(notes, note)
		}
	}
	return strings.Join(notes, "; ")
}

// Node is the attributes that pbsnodes shows.
func Node(n *api.Node, server string) Attributes {
	var a Attributes
	a.text("state", strings.Join(NodeStates(n), ","))
	a.text("power_state", choose(n.Power == "", "Running", "Shutdown"))
	a.number("np", n.NP)
	a.text("properties", strings.Join(n.Properties, ","))
	a.text("ntype", choose(n.Timeshared, "time-shared", "cluster"))
	var shares, ids []string
	for _, j := range n.Jobs {
		shares = append(shares, j.Slots.String()+"/"+j.ID.On(server))
		ids = append(ids, j.ID.On(server))
	}
	a.text("jobs", strings.Join(shares, ","))
	if n.Connected {
		a.text("status", nodeStatus(n, ids))
	}
	a.text("note", NodeNote(n))
	// No mom listens on a port, but parsers of pbsnodes expect the two lines.
	a.number("mom_service_port", 15002)
	a.number("mom_manager_port", 15003)
	if n.GPUs > 0 {
		a.number("gpus", n.GPUs)
	}
	a.text("gpu_status", gpuStatus(n.GPUDevices))
	for amount := range n.Resources.All() {
		a.text("resources_available."+amount.Name, amount.Quantity.String())
	}
	for amount := range n.ResourcesInUse.Over(n.Resources).All() {
		amount.Value = n.ResourcesInUse.Get(amount.Name)
		a.text("resources_assigned."+amount.Name, amount.Quantity.String())
	}
	return a
}

func nodeStatus(n *api.Node, jobs []string) string {
	item := strings.NewReplacer(",", " ").Replace
	mem := kilobytes(cmp.Or(n.Mem, n.Facts.Mem))
	status := fmt.Sprintf("opsys=linux,uname=%s,totmem=%s,availmem=%s,physmem=%s,ncpus=%d,loadave=%.2f,state=%s,version=%s,rectime=%d,jobs=%s",
		item(n.Facts.Uname), mem, kilobytes(min(n.Load.AvailableMem, cmp.Or(n.Mem, n.Facts.Mem))), mem, n.Facts.CPUs, n.Load.Average,
		choose(n.Down, "down", "free"), item(n.Facts.Version), n.Heard.Unix(), strings.Join(jobs, " "))
	if n.Fault != "" {
		status += ",message=" + item(n.Fault)
	}
	return status
}

// WriteNode writes a node's name and attributes in the form of pbsnodes -a.
func (a Attributes) WriteNode(w io.Writer, name string) {
	fmt.Fprintln(w, name)
	for _, attribute := range a {
		fmt.Fprintf(w, "     %s = %s\n", attribute.Name, request.Printable(attribute.Value))
	}
	fmt.Fprintln(w)
}
