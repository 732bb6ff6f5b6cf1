package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// mergeMoms merges once for each entry of nodes that has settings of its own, however many nodes it stands for.
func mergeMoms(config *spec.Spec) map[*spec.NodeMom]spec.Mom {
	moms := map[*spec.NodeMom]spec.Mom{}
	for _, node := range config.Nodes {
		if node.Mom != nil {
			moms[node.Mom] = config.MomOf(&node)
		}
	}
	return moms
}

func (t *Settings) momOf(node *spec.Node) spec.Mom {
	if node != nil {
		if merged, ok := t.moms[node.Mom]; ok {
			return merged
		}
	}
	return t.Spec.MomOf(node) // the site's, or those of a node that drains
}

// MomOn is the settings of a host's mom.
func (v *View) MomOn(name string) spec.Mom {
	if h := v.Host(name); h != nil {
		return v.Settings.momOf(h.Node)
	}
	return v.Settings.Spec.Mom
}

// withoutMom is the declaration less its hooks, which may be long. The node may be nil.
func withoutMom(node *spec.Node) *spec.Node {
	if node == nil || node.Mom == nil {
		return node
	}
	short := *node
	short.Mom = nil
	return &short
}

// tmpDirsDiffer reports whether the attempt's nodes have their TMPDIRs in different folders.
func (s *State) tmpDirsDiffer(a *job.Attempt) bool {
	if len(a.Parts) == 1 || len(s.Settings.moms) == 0 {
		return false
	}
	first := s.MomOn(a.Parts[0].Node).TmpDir
	return slices.ContainsFunc(a.Parts[1:], func(p job.Part) bool { return s.MomOn(p.Node).TmpDir != first })
}

// firstNodeOnly is the variables of the attempt's first node that the node of that rank lacks or sets otherwise.
func (s *State) firstNodeOnly(a *job.Attempt, rank int) map[string]string {
	if rank == 0 || len(s.Settings.moms) == 0 {
		return nil
	}
	own := s.MomOn(a.Parts[rank].Node).Environment
	only := map[string]string{}
	for name, value := range s.MomOn(a.Parts[0].Node).Environment {
		here, set := own[name]
		if !set || here != value {
			only[name] = value
		}
	}
	return only
}
