package sched

import (
	"fmt"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// namesIn is for the lists of a job, which were checked when it was submitted.
func namesIn(list hostlist.List) []string {
	names, _ := list.Names()
	return names
}

// allowedBy narrows nodes to those that a job's host lists leave it.
func (p *Policy) allowedBy(hosts job.Hosts, nodes nodeSet) nodeSet {
	if hosts.Only == "" && hosts.Exclude == "" {
		return nodes
	}
	allowed := slices.Clone(nodes)
	if hosts.Only != "" {
		clear(allowed)
	}
	for _, name := range namesIn(hosts.Only) {
		if n, declared := p.index[name]; declared {
			allowed.put(n, nodes.has(n))
		}
	}
	for _, name := range namesIn(hosts.Exclude) {
		if n, declared := p.index[name]; declared {
			allowed.put(n, false)
		}
	}
	return allowed
}

// including ties one of the shape's pieces to each host that the job must have.
func (p *Policy) including(hosts hostlist.List, shape resource.Shape, nodes nodeSet) (resource.Shape, error) {
	names := namesIn(hosts)
	if len(names) == 0 {
		return shape, nil
	}
	var tied resource.Shape
	for _, c := range shape {
		suitable := p.matching(nodes, c.Needs)
		names = slices.DeleteFunc(names, func(name string) bool {
			n, declared := p.index[name]
			if c.Count == 0 || !declared || !suitable.has(n) {
				return false
			}
			piece := c
			piece.Count = 1
			piece.Needs = append(slices.Clip(c.Needs), name)
			tied = append(tied, piece)
			c.Count--
			return true
		})
		if c.Count > 0 {
			tied = append(tied, c)
		}
	}
	if len(names) > 0 {
		return shape, job.AboutHost.Errorf("the job must include %s, but asks for too few nodes, or for none that this one may be", names[0])
	}
	return tied, nil
}

// describeHosts says how a job's host lists narrow its choice, as in " among n[1-2]".
func describeHosts(hosts job.Hosts) string {
	text := ""
	if hosts.Only != "" {
		text += fmt.Sprintf(" among %.200s", hosts.Only)
	}
	if hosts.Exclude != "" {
		text += fmt.Sprintf(" other than %.200s", hosts.Exclude)
	}
	return text
}
