package spec

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Reservation is a standing reservation. Without days and times it is permanent.
type Reservation struct {
	Days   []string `json:"days,omitzero"` // mon ... sun
	Start  string   `json:"start,omitempty"`
	End    string   `json:"end,omitempty"`
	EndDay string   `json:"endDay,omitempty"`
	Reserved
	Admission
}

// Reserved is what a reservation sets aside.
type Reserved struct {
	Hosts      []string `json:"hosts,omitzero"` // host patterns; nil is every node
	Properties []string `json:"properties,omitempty"`
	Count      int      `json:"count,omitempty"` // of those nodes; 0 is all
	Procs      int      `json:"procs,omitempty"` // on each; 0 is the whole node
}

// Admission says which jobs may use a reservation. One match is enough.
type Admission struct {
	Users       []string          `json:"users,omitempty"`
	Groups      []string          `json:"groups,omitempty"`
	Accounts    []string          `json:"accounts,omitempty"`
	Queues      []string          `json:"queues,omitempty"`
	QOS         []string          `json:"qos,omitempty"`
	MaxWalltime resource.Duration `json:"maxWalltime,omitempty"`
}

func (p policyChecker) checkReservation(at place, r Reservation) {
	at.at("queues").allOf("queue", r.Queues, names(p.Queues))
	at.at("qos").allOf("QOS", r.QOS, names(p.QOS))
	if r.Days != nil && len(r.Days) == 0 {
		at.at("days").warnf("the list is empty, so the reservation never begins: leave it out for every day")
	}
	if r.EndDay != "" && len(r.Days) != 1 {
		at.at("endDay").errorf("endDay needs days to name the one day on which the reservation begins")
	}
	chosen, matching := p.checkHosts(at.at("hosts"), r.Hosts), 0
	for _, n := range p.nodes {
		lacks := slices.ContainsFunc(r.Properties, func(property string) bool { return !slices.Contains(n.Properties, property) })
		if !n.Timeshared && !lacks && (r.Hosts == nil || chosen[n.Name]) {
			matching++
		}
	}
	if matching < max(1, r.Count) {
		at.warnf("%d compute nodes match this reservation, which needs %d", matching, max(1, r.Count))
	}
}
