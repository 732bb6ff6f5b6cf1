package web

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
)

const (
	maxNamed   = 48   // nodes that the map shows with their names
	maxLarge   = 600  // and in large cells
	maxCells   = 4096 // beyond which a cell stands for several neighbours
	maxRacks   = 48
	maxOutages = 12
)

// condition is a node's state. The later is the more worth noticing.
type condition int

const (
	asleep condition = iota
	waking
	idle
	partial
	full
	draining
	rebooting
	offline
	down
	conditions
)

func (c condition) String() string {
	return [conditions]string{"asleep", "waking", "idle", "partial", "full", "draining", "rebooting", "offline", "down"}[c]
}

func conditionOf(h *state.Host) condition {
	switch slots, _ := h.InUse(); {
	case h.Away() != "":
		return offline
	case h.Power.State == api.PowerWaking:
		return waking
	case h.Power.State.Saving() && h.Offline:
		return offline
	case h.Power.State.Saving():
		return asleep
	case h.Reboot.Stage.Out():
		return rebooting
	case h.Down():
		return down
	case h.Offline:
		return offline
	case h.Draining != nil, h.Reboot.Stage == api.RebootDraining:
		return draining
	case slots == 0:
		return idle
	case slots < h.NP():
		return partial
	}
	return full
}

// statusOf adds the offline mark to a condition that would hide it.
func statusOf(h *state.Host) string {
	c := conditionOf(h)
	if h.Offline && c != offline {
		return c.String() + " and offline"
	}
	return c.String()
}

// explanation is all that the files, the server, the health checks and the operator have to say of a node.
func explanation(v *state.View, h *state.Host) string {
	causes := []string{v.Absence(h).Describe(), h.Unhealthy, h.Fault, h.Power.Fault, h.Note}
	return strings.Join(slices.Compact(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" })), "; ")
}

// linkTo leads to a node's page, or for several to the list of nodes from the first on.
func linkTo(first string, nodes int) string {
	if nodes == 1 {
		return nodePath(first)
	}
	return "nodes?from=" + url.QueryEscape(first)
}

type nodeMap struct {
	Scale   string // named, large or small
	PerCell int
	Racks   []rack
	Legend  []legendEntry
	Outages []outage
	// MoreOut is the nodes out of service that Outages leaves out.
	MoreOut int
}

// rack is nodes whose names differ only in their last number.
type rack struct {
	Name  string
	Cells []cell
}

type cell struct {
	Name, Use, Link string
	Condition       condition
}

type legendEntry struct {
	Condition condition
	Nodes     int
}

// outage is the nodes that are out of service for one reason.
type outage struct {
	Condition                condition
	Status, Why, Nodes, Link string
}

func computeNodes(v *state.View, property string) (nodes []*state.Host) {
	for h := range v.Hosts() {
		if h.Node != nil && !h.Node.Timeshared && (property == "" || slices.Contains(h.Node.Properties, property)) {
			nodes = append(nodes, h)
		}
	}
	return nodes
}

func countConditions(nodes []*state.Host) (counts [conditions]int) {
	for _, h := range nodes {
		counts[conditionOf(h)]++
	}
	return counts
}

func mapNodes(v *state.View, property string, private bool) nodeMap {
	nodes := computeNodes(v, property)
	m := nodeMap{Scale: "small", PerCell: max(1, (len(nodes)+maxCells-1)/maxCells)}
	racks := byRack(nodes)
	if len(nodes) <= maxNamed {
		m.Scale = "named"
	} else if len(nodes) <= maxLarge {
		m.Scale = "large"
	}
	if m.Scale == "named" && len(nodes) > 0 || len(racks) > maxRacks {
		racks = [][]*state.Host{nodes}
	}
	for _, members := range racks {
		r := rack{Name: between(members)}
		for neighbours := range slices.Chunk(members, m.PerCell) {
			r.Cells = append(r.Cells, cellOf(neighbours))
		}
		m.Racks = append(m.Racks, r)
	}
	for c, n := range countConditions(nodes) {
		if n > 0 {
			m.Legend = append(m.Legend, legendEntry{condition(c), n})
		}
	}
	m.Outages, m.MoreOut = outages(v, nodes, private)
	return m
}

func byRack(nodes []*state.Host) (racks [][]*state.Host) {
	last := ""
	for _, h := range nodes {
		short, _, _ := strings.Cut(h.Name, ".")
		if stem := strings.TrimRight(short, "0123456789"); stem != last || racks == nil {
			racks, last = append(racks, nil), stem
		}
		racks[len(racks)-1] = append(racks[len(racks)-1], h)
	}
	return racks
}

func between(nodes []*state.Host) string {
	if len(nodes) == 1 {
		return nodes[0].Name
	}
	return nodes[0].Name + " – " + nodes[len(nodes)-1].Name
}

func cellOf(nodes []*state.Host) cell {
	c := cell{Name: between(nodes), Link: linkTo(nodes[0].Name, len(nodes))}
	var used, all int
	for _, h := range nodes {
		slots, _ := h.InUse()
		used, all, c.Condition = used+slots, all+h.NP(), max(c.Condition, conditionOf(h))
	}
	if c.Use = fmt.Sprintf("%d/%d", used, all); c.Condition == full && used < all {
		c.Condition = partial
	}
	return c
}

// outages leaves the reasons out of a private site, since one may name a job or a user.
func outages(v *state.View, nodes []*state.Host, private bool) (list []outage, more int) {
	names := map[outage][]string{}
	for _, h := range nodes {
		o := outage{Condition: conditionOf(h), Status: statusOf(h)}
		if o.Condition < draining {
			continue
		}
		if !private {
			o.Why = explanation(v, h)
		}
		if names[o] == nil {
			if len(list) == maxOutages {
				more++
				continue
			}
			list = append(list, o)
		}
		names[o] = append(names[o], h.Name)
	}
	for i, o := range list {
		list[i].Nodes = format.Hosts(names[o])
		list[i].Link = linkTo(names[o][0], len(names[o]))
	}
	return list, more
}
