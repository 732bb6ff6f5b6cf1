package rules

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// trait is something that a job has or lacks.
type trait struct {
	// phrase completes "the job must" and "the job may not".
	phrase string
	in     func(f *Facts, r *request) bool
}

// traits has each of spec.Traits. Every spelling of a request counts.
var traits = map[string]trait{
	"account":     {"have an account", func(f *Facts, _ *request) bool { return f.job.Account != "" }},
	"array":       {"be an array", func(f *Facts, _ *request) bool { return f.inArray }},
	"interactive": {"be interactive", func(f *Facts, _ *request) bool { return f.job.Interactive }},
	"priority":    {"have a priority", func(f *Facts, _ *request) bool { return priorityOf(f.job) != 0 }},
	"rerunnable":  {"be rerunnable", func(f *Facts, _ *request) bool { return f.job.Rerunnable() }},
	"exclusive":   {"be exclusive", func(f *Facts, r *request) bool { return f.job.Exclusive || !shares(r.NodeAccess) }},

	"advres":    {"ask for a reservation (advres)", func(_ *Facts, r *request) bool { return r.Reservation != "" }},
	"cput":      {"ask for cput", func(_ *Facts, r *request) bool { return r.CPUTime > 0 }},
	"mem":       {"ask for mem", func(_ *Facts, r *request) bool { return r.AsksMemory() }},
	"partition": {"ask for a partition", func(_ *Facts, r *request) bool { return r.Partition != "" }},
	"qos":       {"ask for a QOS", func(_ *Facts, r *request) bool { return r.QOS != "" }},
	"walltime":  {"ask for walltime", func(_ *Facts, r *request) bool { return r.Walltime > 0 }},
	"nodes":     {"ask for nodes", func(_ *Facts, r *request) bool { return r.namesNodes() }},
	"procs":     {"ask for processors", func(_ *Facts, r *request) bool { return r.namesNodes() || r.Procs+r.NCPUs > 0 }},
	"gpus":      {"ask for gpus", func(_ *Facts, r *request) bool { return r.chunks().GPUs() > 0 }},
	"gputype": {"ask for a type of GPU", func(_ *Facts, r *request) bool {
		return slices.ContainsFunc(r.chunks(), func(c resource.Chunk) bool { return c.GPUType != "" })
	}},
	"host": {"ask for a host by name", func(f *Facts, r *request) bool {
		return r.needs(f.isNode)
	}},
	"feature": {"ask for a node property", func(f *Facts, r *request) bool {
		return r.needs(func(word string) bool { return !f.isNode(word) })
	}},
}

func traitsOf(words []string) []trait {
	var list []trait
	for _, word := range words {
		t, builtIn := traits[word]
		if !builtIn {
			t = siteTrait(word)
		}
		list = append(list, t)
	}
	return list
}

// siteTrait is one of the site's resources or node properties.
func siteTrait(name string) trait {
	return trait{"ask for " + name, func(_ *Facts, r *request) bool {
		if r.needs(func(word string) bool { return word == name }) {
			return true
		}
		if slices.ContainsFunc(r.chunks(), func(c resource.Chunk) bool { return c.Named.Get(name) > 0 }) {
			return true
		}
		generic, _ := r.Generic() // admission refuses a malformed list
		return generic.Get(name) > 0
	}}
}

func shares(nodeAccess string) bool {
	return nodeAccess == "" || strings.EqualFold(nodeAccess, "shared")
}

func (f *Facts) isNode(word string) bool { return f.policy.Partition(word) != "" }

func (r *request) namesNodes() bool { return r.Nodes != "" || r.Select != "" || r.NodeCount > 0 }

// needs reports whether test holds for a word that some node of the job must answer to.
func (r *request) needs(test func(word string) bool) bool {
	return slices.ContainsFunc(r.chunks(), func(c resource.Chunk) bool { return slices.ContainsFunc(c.Needs, test) })
}
