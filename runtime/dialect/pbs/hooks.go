package pbs

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// HookArguments is what the arguments of prologues and epilogues say of a job before it runs.
type HookArguments struct {
	ID, Owner, Group, Name    string
	Requested, Queue, Account string
	Script                    string
}

// HookArguments describes the job, whose script is at the given path.
func (r NodeRun) HookArguments(script string) HookArguments {
	j := r.Job
	var requested []string
	for name, text := range j.Resources.All() {
		requested = append(requested, name+"="+text)
	}
	if j.Resources.Nodes != "" {
		requested = append(requested, "neednodes="+string(j.Resources.Nodes))
	}
	return HookArguments{
		ID: j.ID.On(r.Server), Owner: j.Owner, Group: j.Group, Name: j.Name,
		Requested: strings.Join(requested, ","), Queue: j.Queue, Account: j.Account, Script: script,
	}
}

// Prologue lists a prologue's arguments in TORQUE's order.
func (h HookArguments) Prologue() []string {
	return []string{h.ID, h.Owner, h.Group, h.Name, h.Requested, h.Queue, h.Account, h.Script}
}

// Epilogue lists an epilogue's arguments in TORQUE's order.
func (h HookArguments) Epilogue(session int, u job.Usage, result *job.Result) []string {
	used := fmt.Sprintf("cput=%s,vmem=%dkb,walltime=%s,mem=%dkb,energy_used=0",
		resource.Seconds(u.CPU), u.VMem>>10, resource.Seconds(u.Wall), u.Mem>>10)
	return []string{
		h.ID, h.Owner, h.Group, h.Name, strconv.Itoa(session), h.Requested, used,
		h.Queue, h.Account, strconv.Itoa(ExitStatus(result.Exit)), h.Script,
	}
}
