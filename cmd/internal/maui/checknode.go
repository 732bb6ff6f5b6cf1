package maui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// node is a compute node in the scheduler's terms.
type node struct {
	api.Node
	State     string        `json:"state"`
	Partition string        `json:"partition,omitempty"`
	Dedicated api.Allotment `json:"dedicated"`
	// Reservations have only this node.
	Reservations []api.Reservation `json:"reservations,omitempty"`
}

// nodes lists the named nodes, or all.
func (s *session) nodes(names []string) (nodes []node, now time.Time, err error) {
	list, err := s.client.Nodes(s.ctx)
	if err != nil {
		return nil, now, err
	}
	scheduler, err := s.client.Scheduler(s.ctx)
	if err != nil {
		return nil, now, err
	}
	reservations, err := s.client.Reservations(s.ctx)
	if err != nil {
		return nil, now, err
	}
	partitions, reserved := map[string]string{}, byNode(reservations.Reservations)
	for partition, members := range scheduler.Partitions {
		for _, name := range members {
			partitions[name] = partition
		}
	}
	for _, n := range list.Nodes {
		if len(names) == 0 || slices.Contains(names, n.Name) {
			state, dedicated := nodeState(n)
			nodes = append(nodes, node{n, state, partitions[n.Name], dedicated, reserved[n.Name]})
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(nodes, func(n node) bool { return n.Name == name }) {
			return nil, now, fmt.Errorf("cannot locate node '%s'", name)
		}
	}
	return nodes, reservations.Now, nil
}

func byNode(reservations []api.Reservation) map[string][]api.Reservation {
	split := map[string][]api.Reservation{}
	for _, r := range reservations {
		for _, n := range r.Nodes {
			r.Nodes = []api.Allotment{n}
			split[n.Node] = append(split[n.Node], r)
		}
	}
	return split
}

func nodeState(n api.Node) (string, api.Allotment) {
	used := api.Allotment{Node: n.Name, Resources: n.ResourcesInUse}
	for _, j := range n.Jobs {
		used.Procs, used.GPUs, used.Mem = used.Procs+j.Slots.Len(), used.GPUs+j.GPUs.Len(), used.Mem+j.Mem
	}
	switch {
	case n.Power == api.PowerWaking:
		return "Waking", used
	case n.Power.Saving():
		return "Asleep", used
	case n.Reboot.Out():
		return "Rebooting", used
	case n.Down:
		return "Down", used
	case (n.Offline || n.Draining || n.Away != "" || n.Reboot == api.RebootDraining) && len(n.Jobs) > 0:
		return "Draining", used
	case n.Offline || n.Draining || n.Away != "":
		return "Drained", used
	case used.Procs == 0:
		return "Idle", used
	case used.Procs < n.NP:
		return "Running", used
	}
	return "Busy", used
}

func checknode() cli.Command {
	return command("checknode", "[-v] NODE", `Show a node with its jobs and reservations.

  checknode n01`, func(s *session) error {
		verbose := s.flag("v", "verbose", "show whom each reservation admits")
		if err := s.openReport(1, 1); err != nil {
			return err
		}
		nodes, now, err := s.nodes(s.operands)
		if err != nil {
			return err
		}
		return report(s, nodes[0], func() { s.printNode(nodes[0], now, *verbose) })
	})
}

func (s *session) printNode(n node, now time.Time, verbose bool) {
	s.printf("\nchecking node %s\n\nState: %9s\n", n.Name, n.State)
	s.printf("Configured Resources: %s\n", amounts(api.Allotment{Procs: n.NP, GPUs: n.GPUs, Mem: n.Mem, Resources: n.Resources}))
	var utilized api.Allotment
	if n.Load.AvailableMem > 0 {
		utilized = api.Allotment{Procs: int(n.Load.Average + 0.5), Mem: n.Facts.Mem - n.Load.AvailableMem}
	}
	s.printf("Utilized   Resources: %s\nDedicated  Resources: %s\n", amounts(utilized), amounts(n.Dedicated))
	s.printf("Load:       %.3f\nPartition:  %s\nFeatures:   %s\n", n.Load.Average, cmp.Or(n.Partition, none), bracketed(n.Properties))
	for _, note := range []string{n.Note, n.Fault, n.Describe()} {
		if note != "" {
			s.printf("NOTE:  %s\n", note)
		}
	}
	if !n.Back.IsZero() {
		s.printf("NOTE:  expected back at %s\n", n.Back.Local().Format(time.ANSIC))
	}
	s.printf("\nReservations:\n")
	for _, r := range n.Reservations {
		s.printf("  %s '%s'(x%d)  %s -> %s (%s)\n", reservationType(r), r.ID, r.Nodes[0].Procs, until(now, r.Start), until(now, r.End), until(r.Start, r.End))
		if verbose && reservationType(r) != "Job" {
			s.printf("    Admits: %s\n", admitted(r))
		}
	}
	if n.Reservations == nil {
		s.printf("NOTE:  no reservations on node\n")
	}
	var ids []string
	for _, j := range n.Jobs {
		ids = append(ids, j.ID.String())
	}
	if ids != nil {
		s.printf("JobList:  %s\n", strings.Join(ids, ","))
	}
}

func amounts(a api.Allotment) string {
	var parts []string
	if a.Procs > 0 {
		parts = append(parts, fmt.Sprint("PROCS: ", a.Procs))
	}
	if a.Mem > 0 {
		parts = append(parts, "MEM: "+memory(a.Mem))
	}
	if a.GPUs > 0 {
		parts = append(parts, fmt.Sprint("GPUS: ", a.GPUs))
	}
	for amount := range a.Resources.All() {
		parts = append(parts, amount.Name+": "+amount.Quantity.String())
	}
	return cmp.Or(strings.Join(parts, "  "), none)
}
