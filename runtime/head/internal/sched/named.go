package sched

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// generic is what gres= and software= ask for beyond the pieces of a job.
type generic struct {
	eachNode resource.Amounts // once on each of its nodes
	licences resource.Amounts // once, of the cluster
}

// readNamed checks the named resources of a request, and adds to the shape those that are for each piece.
// It goes on after a fault, since a running job must keep its licences when another resource is no longer declared.
func (p *Policy) readNamed(shape resource.Shape, asked resource.List) (generic, error) {
	inChunks := shape.Named()
	all, err := asked.Generic()
	for a := range inChunks.Without(resource.GPUs).All() {
		err = cmp.Or(err, p.checkOnNodes(a))
	}
	var g generic
	sharesNodes := slices.ContainsFunc(shape, func(c resource.Chunk) bool { return c.Packed })
	for a := range all.All() {
		one := resource.Of(a.Name, a.Quantity)
		if _, isLicence := p.gresIndex[a.Name]; isLicence {
			err = cmp.Or(err, checkKind(a, resource.Count(1)))
			g.licences = g.licences.Plus(one)
			continue
		}
		switch fault := p.checkOnNodes(a); {
		case fault != nil:
			err = cmp.Or(err, fault)
		case sharesNodes && inChunks.Get(a.Name) == 0:
			g.eachNode = g.eachNode.Plus(one)
		default:
			for i := range shape {
				shape[i].Named = shape[i].Named.Over(one)
			}
		}
	}
	onEveryPiece := resource.Chunk{Count: shape.Nodes(), Named: g.eachNode}
	return g, cmp.Or(err, append(slices.Clip(shape), onEveryPiece).CheckNamed())
}

// NodesDeclare reports whether each of the amounts is of a resource that nodes have, and of its kind.
func (p *Policy) NodesDeclare(amounts resource.Amounts) bool {
	for a := range amounts.All() {
		if p.checkOnNodes(a) != nil {
			return false
		}
	}
	return true
}

// checkOnNodes says why a job cannot ask its nodes for an amount.
func (p *Policy) checkOnNodes(a resource.Amount) error {
	if declared, exists := p.onNodes[a.Name]; exists {
		return checkKind(a, declared)
	}
	if _, isLicence := p.gresIndex[a.Name]; isLicence {
		return fmt.Errorf("%s belongs to the whole cluster, not to a node: ask for it with gres=%[1]s", a.Name)
	}
	if a.Name == resource.GPUs || a.Name == "gpu" {
		return fmt.Errorf("ask for GPUs with gpus=%d, not with gres", a.Value)
	}
	names := slices.Concat(p.names[p.hosts:], slices.Collect(maps.Keys(p.onNodes)))
	slices.Sort(names)
	return job.AboutResource.Errorf("the cluster has no counted resource %.40s; it has: %s", a.Name, cmp.Or(strings.Join(names, ", "), "none"))
}

func checkKind(a resource.Amount, declared resource.Quantity) error {
	switch {
	case declared.Value == 0 || a.IsSize == declared.IsSize:
		return nil
	case a.IsSize:
		return fmt.Errorf("%s is a count: ask for a whole number of it, not a size", a.Name)
	}
	return fmt.Errorf("%s is a size: ask for it with a unit, such as 10gb", a.Name)
}

// addLicences gives the request a chunk without processors for each, on the node that stands for it.
func (p *Policy) addLicences(r *Request, licences resource.Amounts) {
	for a := range licences.All() {
		piece := resource.Chunk{Count: 1, Named: resource.Of(a.Name, a.Quantity), Needs: []string{a.Name}, Packed: true}
		r.chunks = append(r.chunks, chunk{Chunk: piece, nodes: p.setOf(p.gresIndex[a.Name]), order: len(r.chunks)})
		if a.Name != resource.GPUs { // a licence may have that name, and must not count as GPUs
			r.Named = r.Named.Plus(piece.Named)
		}
	}
}

// isLicence reports whether addLicences made the chunk. Its one need is then the licence's name.
func (c *chunk) isLicence() bool { return c.Procs == 0 }

// measuring is a reason whose numbers are of a's resource.
func measuring(why job.Reason, a resource.Amount) job.Reason {
	switch {
	case a.Name == resource.GPUs:
		why.Measure = job.MeasureGPUs
	case a.IsSize:
		why.Measure, why.Resource = job.MeasureBytes, a.Name
	default:
		why.Measure, why.Resource = job.MeasureUnits, a.Name
	}
	return why
}
