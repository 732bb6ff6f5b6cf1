package importer

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// nodeSetParameter reports what is not carried over of Maui's node sets. importNodeSets carries the rest.
func (im *importer) nodeSetParameter(p parameter) {
	values := im.maui.values
	policy, attribute := values["NODESETPOLICY"], values["NODESETATTRIBUTE"]
	switch {
	case !among(policy, "ONEOF FIRSTOF ANYOF") || attribute == "":
		p.is(NoEffect, "node sets need both a NODESETPOLICY and a NODESETATTRIBUTE")
	case policy == "ANYOF":
		p.is(Unsupported, "ANYOF lets a job span the listed sets; to keep jobs on those nodes, give their queues hosts")
	case attribute != "FEATURE":
		p.is(Unsupported, "sets are named by node properties: give the nodes of each %s one, and list those in nodeSets", attribute)
	case values["NODESETLIST"] == "":
		p.is(Unsupported, "no NODESETLIST names the sets: list their properties in nodeSets")
	case p.name == "NODESETTOLERANCE":
		p.is(NoEffect, "it applies to sets by PROCSPEED")
	case p.name == "NODESETPRIORITYTYPE":
		p.is(Unsupported, "of several sets that have room, a job takes the first")
	}
}

// importNodeSets comes after NODECFG, which can give nodes their properties.
func (im *importer) importNodeSets() {
	values := im.maui.values
	list, listed := im.lastParameter("NODESETLIST")
	if !listed || !among(values["NODESETPOLICY"], "ONEOF FIRSTOF") || values["NODESETATTRIBUTE"] != "FEATURE" {
		return
	}
	known := im.knownProperties()
	var properties, unknown []string
	for _, property := range items(list.value) {
		if !known[property] {
			unknown = append(unknown, property)
		} else if !slices.Contains(properties, property) {
			properties = append(properties, property)
		}
	}
	if properties == nil {
		list.is(NoEffect, "no node has any of these features")
		return
	}
	if unknown != nil {
		list.is(Carried, "without %s, which no node has", strings.Join(unknown, ", "))
	}
	at := spec.Path{"nodeSets", "feature"}
	im.carry(list.Entry, set(properties, at.With("properties")...), set(im.nodeSetDelay(at), at.With("wait")...))
}

func (im *importer) nodeSetDelay(at spec.Path) resource.Duration {
	p, given := im.lastParameter("NODESETDELAY")
	if !given {
		return 0
	}
	delay, _ := p.duration(p.value) // which reports a bad one
	if delay > 0 {
		p.is(Carried, "as the longest wait for a set; Maui 3.2 and later waited without end, as %s: true does", at.With("required"))
	}
	return delay
}

// lastParameter is the line of that name that Maui went by.
func (im *importer) lastParameter(name string) (parameter, bool) {
	for _, p := range slices.Backward(im.maui.parameters) {
		if p.name == name && !p.ignored {
			return p, true
		}
	}
	return parameter{}, false
}

func (im *importer) knownProperties() map[string]bool {
	known := map[string]bool{}
	for _, n := range im.spec.ExpandNodes() {
		for _, property := range n.Properties {
			known[property] = true
		}
	}
	return known
}
