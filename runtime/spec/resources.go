package spec

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Resources are a site's own resources, by name.
type Resources map[string]resource.Quantity

// NodeResources is the most that any node has of each resource that some node declares.
func (s *Spec) NodeResources() Resources {
	most := Resources{}
	for _, node := range s.Nodes {
		for name, q := range node.Resources {
			if known, seen := most[name]; !seen || q.Value > known.Value {
				most[name] = q
			}
		}
	}
	return most
}

func (c *checker) checkNodeResources() {
	c.named = c.NodeResources()
	if len(c.named) > resource.MaxNamed {
		c.at("nodes").errorf("the nodes have more than %d different resources", resource.MaxNamed)
	}
	firstOn := map[string]string{}
	for _, pattern := range names(c.Nodes) {
		declared := c.Nodes[pattern].Resources
		for _, name := range names(declared) {
			q, here := declared[name], c.at("nodes", pattern, "resources", name)
			_, clusterWide := c.Gres[name]
			first, seen := firstOn[name]
			switch earlier := c.Nodes[first].Resources[name]; {
			case resource.BuiltIn(name):
				here.errorf("%s is a built-in resource: choose another name", name)
			case clusterWide:
				here.errorf("%s is also in gres: a resource belongs to nodes or to the whole cluster, not to both", name)
			case q.Value == 0: // none is as good a size as a count
			case !seen:
				firstOn[name] = pattern
			case earlier.IsSize != q.IsSize:
				here.errorf("%s is %s here, and %s on %s: a size needs its unit on every node", name, q.Kind(), earlier.Kind(), first)
			}
		}
	}
}

// resourceNames lists the resources of the nodes and of the cluster.
func (c *checker) resourceNames() []string { return slices.Concat(names(c.named), names(c.Gres)) }

// checkKind reports a count of what is a size, or the reverse.
func (p place) checkKind(name string, q resource.Quantity) {
	declared, onNodes := p.checker.named[name]
	if onNodes && declared.Value == 0 {
		return
	}
	if declared.IsSize != q.IsSize {
		p.errorf("%s is %s, and %s is %s", name, declared.Kind(), q, q.Kind())
	}
}

func (p place) checkNamedLimits(l Limits) {
	for _, name := range names(l.Resources) {
		q, here := l.Resources[name], p.at("resources", name)
		switch {
		case resource.BuiltIn(name):
			here.errorf("%s is a built-in resource: its limit, if it can have one, stands beside resources", name)
		case !here.oneOf("resource", name, p.checker.resourceNames()):
		case q.Value == 0:
			here.errorf("a limit is above 0: leave it out for none")
		default:
			here.checkKind(name, q)
		}
	}
}

// checkNoNamedBound reports a resource in the nodes of a min or max, where it would bound nothing.
func (p place) checkNoNamedBound(nodes resource.NodeSpec) {
	shape, _ := nodes.Chunks() // the caller reports a bad one
	for a := range shape.Named().WithoutGPUs().All() {
		p.errorf("only the number of nodes counts in a bound: to limit %s, use limits.resources or userLimits.resources", a.Name)
	}
}

func (p place) checkNamedDefaults(defaults resource.List) {
	c := p.checker
	inChunks := p.at("nodes")
	if defaults.Select != "" {
		inChunks = p.at("select")
	}
	shape, _ := defaults.Shape() // the caller reports a bad one
	for a := range shape.Named().Without(resource.GPUs).All() {
		if inChunks.oneOf("node resource", a.Name, names(c.named)) {
			inChunks.checkKind(a.Name, a.Quantity)
		}
	}
	generic := p.at("gres")
	if defaults.Gres == "" {
		generic = p.at("software")
	}
	asked, err := defaults.Generic()
	if err != nil {
		generic.warnf("%v, so jobs with this default are refused", err)
	}
	for a := range asked.All() {
		if slices.Contains(c.resourceNames(), a.Name) {
			generic.checkKind(a.Name, a.Quantity)
		} else {
			generic.warnf("there is no resource %q, so jobs with this default are refused", a.Name)
		}
	}
}
