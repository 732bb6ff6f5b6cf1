package spec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Node describes one compute node, or each node of a range.
type Node struct {
	NP         Slots         `json:"np"`
	Mem        resource.Size `json:"mem,omitzero"`   // zero: what the mom reports
	GPUs       int           `json:"gpus,omitempty"` // or AutoGPUs
	GPUType    GPUTypes      `json:"gpuType,omitempty"`
	Resources  Resources     `json:"resources,omitempty"`
	Properties []string      `json:"properties,omitempty"`
	Timeshared bool          `json:"timeshared,omitempty"`
	Address    string        `json:"address,omitempty"`
	Away       string        `json:"away,omitempty"`
	Joinable   bool          `json:"joinable,omitempty"`
	Usecp      []Usecp       `json:"usecp,omitzero"` // nil: the site's
	Mom        *NodeMom      `json:"mom,omitempty"`
	NodePolicy
}

// Slots is a node's number of processor slots.
type Slots int

// Auto stands for as many slots as the node has processors.
const Auto Slots = 0

const autoJSON = `"auto"`

// MarshalJSON writes a number or "auto".
func (s Slots) MarshalJSON() ([]byte, error) {
	if s == Auto {
		return []byte(autoJSON), nil
	}
	return strconv.AppendInt(nil, int64(s), 10), nil
}

// UnmarshalJSON reads a number or "auto".
func (s *Slots) UnmarshalJSON(data []byte) error {
	if string(data) == autoJSON {
		*s = Auto
		return nil
	}
	n, err := strconv.Atoi(string(data))
	*s = Slots(n)
	return err
}

// NamedNode is one node of a range.
type NamedNode struct {
	Name string
	Node
}

// ExpandNodes lists every node in hostlist order.
func (s *Spec) ExpandNodes() []NamedNode {
	// A node is large, so the names are gathered and sorted without it.
	type declaration struct{ name, pattern string }
	var declared []declaration
	for pattern := range s.Nodes {
		for _, name := range ExpandHosts(pattern) {
			declared = append(declared, declaration{name, pattern})
		}
	}
	slices.SortFunc(declared, func(a, b declaration) int { return hostlist.Compare(a.name, b.name) })
	nodes := make([]NamedNode, len(declared))
	for i, d := range declared {
		nodes[i] = NamedNode{d.name, s.Nodes[d.pattern]}
		if s.Server.AutoNP {
			nodes[i].NP = Auto
		}
	}
	return nodes
}

// ExpandHosts lists the names of host patterns from a checked configuration.
func ExpandHosts(patterns ...string) []string {
	var names []string
	for _, pattern := range patterns {
		more, _ := hostlist.Expand(pattern) // a bad pattern is a finding of the check
		names = append(names, more...)
	}
	return names
}

// MaxNodes is the most nodes of one cluster, and the most hosts in any one list.
const MaxNodes = 100_000

func (c *checker) checkNodes() {
	if len(c.Nodes) == 0 {
		c.at("nodes").warnf("there are no nodes, so no job can run")
	}
	declaredBy := map[string]string{} // host names are alike in any letter case
	total := 0
	marks, _ := c.awayMarks()
	for _, pattern := range names(c.Nodes) {
		if marks[pattern] {
			continue
		}
		node, here := c.Nodes[pattern], c.at("nodes", pattern)
		hosts := here.expand(pattern)
		if total += len(hosts); total > MaxNodes {
			here.errorf("this makes more than %d nodes", MaxNodes)
			return
		}
		shared := map[string][]string{}
		for _, host := range hosts {
			if other, taken := declaredBy[strings.ToLower(host)]; taken {
				shared[other] = append(shared[other], host)
				continue
			}
			declaredBy[strings.ToLower(host)] = pattern
			c.nodes = append(c.nodes, NamedNode{host, node})
		}
		for _, other := range names(shared) {
			if other == pattern {
				here.errorf("names %s twice", some(shared[other]))
			} else {
				here.errorf("overlaps %q: both have %s", other, some(shared[other]))
			}
		}
		if node.Address != "" && len(hosts) > 1 {
			here.at("address").errorf("%d nodes cannot share one address: declare each by itself", len(hosts))
		}
		here.checkGPUTypes(node)
		if bytes := node.Mem.Bytes(); bytes > 0 && bytes < 1<<20 {
			here.at("mem").warnf(`this is only %d bytes: a size needs its unit, as in "32gb"`, bytes)
		}
	}
	slices.SortFunc(c.nodes, func(a, b NamedNode) int { return hostlist.Compare(a.Name, b.Name) })
	c.checkAway()
	c.checkJoinable()
}

// expand lists the hosts of a pattern, or reports why it cannot.
func (p place) expand(pattern string) []string {
	hosts, err := hostlist.Expand(pattern)
	if err != nil {
		p.errorf("%.80q %v", pattern, err)
		return nil
	}
	return hosts
}

func some(hosts []string) string {
	const shown = 3
	if len(hosts) <= shown {
		return strings.Join(hosts, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(hosts[:shown], ", "), len(hosts)-shown)
}

// answersTo reports whether the node takes jobs and has every word as its name or as a property.
func (n NamedNode) answersTo(words ...string) bool {
	return !n.Timeshared && !slices.ContainsFunc(words, func(w string) bool { return w != n.Name && !slices.Contains(n.Properties, w) })
}

// needs warns of properties that no node has, or that none has all of.
func (p place) needs(words []string) {
	c := p.checker
	satisfied := func(words ...string) bool {
		return slices.ContainsFunc(c.nodes, func(n NamedNode) bool { return n.answersTo(words...) })
	}
	if len(words) == 0 || satisfied(words...) {
		return
	}
	properties := map[string]bool{}
	for _, node := range c.Nodes {
		for _, property := range node.Properties {
			properties[property] = true
		}
	}
	for i, word := range words {
		if !satisfied(word) {
			message := fmt.Sprintf("no node that takes jobs has the property %.80q, so these jobs cannot run", word)
			p.index(i).report(Problem{Message: message, Warning: true, Name: word, Choices: names(properties)})
			return
		}
	}
	p.warnf("no one node has all of %s, so these jobs cannot run", strings.Join(words, ", "))
}
