package spec

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Power says when and how idle nodes are switched off and on.
type Power struct {
	Off Hook `json:"off"`
	On  Hook `json:"on"`
	// Nodes is host patterns, or nil for all.
	Nodes       []string           `json:"nodes,omitzero"`
	IdleTime    resource.Duration  `json:"idleTime"`
	Spare       int                `json:"spare"`
	WakeTime    resource.Duration  `json:"wakeTime"`
	WakeTimeout *resource.Duration `json:"wakeTimeout,omitempty"`
}

// GiveUpAfter is wakeTimeout, or its default.
func (p *Power) GiveUpAfter() time.Duration { return cmp.Or(p.WakeTimeout, new(3*p.WakeTime)).Std() }

// Switchable is the nodes that may be switched off. People and the server need the others, jobs or no jobs.
func (s *Spec) Switchable() map[string]bool {
	if s.Power == nil {
		return nil
	}
	listed := map[string]bool{}
	for _, name := range ExpandHosts(s.Power.Nodes...) {
		listed[name] = true
	}
	nodes := map[string]bool{}
	for _, n := range s.ExpandNodes() {
		if !n.Timeshared && n.Away == "" && (s.Power.Nodes == nil || listed[n.Name]) {
			nodes[n.Name] = true
		}
	}
	for _, name := range slices.Concat(s.Server.Hosts, ExpandHosts(s.Server.SubmitHosts...)) {
		delete(nodes, name)
	}
	return nodes
}

// maxWakeTime keeps three times it within a duration.
const maxWakeTime = resource.Duration(24 * 3600)

func (c *checker) checkPower() {
	p, at := c.Power, c.at("power")
	if p == nil {
		return
	}
	p.Off.check(at.at("off"))
	p.On.check(at.at("on"))
	if p.IdleTime <= 0 {
		at.at("idleTime").errorf("the idle time must be at least one second")
	}
	if p.WakeTime <= 0 || p.WakeTime > maxWakeTime {
		at.at("wakeTime").errorf("the time to wake must be from one second to one day")
	}
	if p.WakeTimeout != nil && *p.WakeTimeout < p.WakeTime {
		at.at("wakeTimeout").errorf("it is shorter than wakeTime, so every node would be given up before it is back")
	}
	declared := map[string]bool{}
	for _, n := range c.nodes {
		declared[n.Name] = true
	}
	for i, pattern := range p.Nodes {
		hosts, err := hostlist.Expand(pattern)
		if err != nil {
			at.at("nodes").index(i).errorf("%v", err)
		}
		if k := slices.IndexFunc(hosts, func(name string) bool { return !declared[name] }); k >= 0 {
			at.at("nodes").index(i).errorf("there is no node %.80q", hosts[k])
		}
	}
	if n := len(c.Switchable()); n <= p.Spare {
		at.warnf("no node will be switched off: %d may be, and spare is %d. Heads and submit hosts always stay on", n, p.Spare)
	}
}
