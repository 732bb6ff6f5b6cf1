package sched

import (
	"cmp"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// A job that takes whole nodes pays for all their processors and GPUs, and counts against limits with all
// their processors. How many those are is known only once it is placed, so its Request has just what it asked for.

// spareProcs is how many processors a job keeps from others on a node, beyond those that it asked for there.
func (c *Cluster) spareProcs(r *Request, node, asked int) int {
	if !r.wholeNodes || node >= c.policy.hosts {
		return 0
	}
	return max(0, c.nodes[node].Procs-asked)
}

func (c *Cluster) spareProcsOn(r *Request, shares []Share) (spare int) {
	for _, s := range shares {
		if node, declared := c.policy.index[s.Node]; declared {
			spare += c.spareProcs(r, node, s.Procs)
		}
	}
	return spare
}

// withSpare is the amounts of a job that holds that many more processors.
func (a amounts) withSpare(r *Request, procs int) amounts {
	a.fixed[ofProcs] += float64(procs)
	a.fixed[ofProcSeconds] += float64(procs) * r.seconds()
	return a
}

// amountsOn is what a waiting job would count for on the shares.
func (c *Cluster) amountsOn(r *Request, shares []Share) amounts {
	if !r.wholeNodes {
		return r.amounts(len(shares))
	}
	return c.Placed(r, shares).amounts(len(shares)).withSpare(r, c.spareProcsOn(r, shares))
}

// leastAmounts is what a waiting job counts for wherever it is placed.
func (c *Cluster) leastAmounts(r *Request) amounts {
	a := r.amounts(r.Nodes)
	if !r.wholeNodes {
		return a
	}
	smallest := anyProcs
	for i := range r.chunks {
		for node := range r.chunks[i].nodes.among(c.policy.compute) {
			smallest = min(smallest, c.nodes[node].Procs)
		}
	}
	if smallest == anyProcs {
		return a
	}
	procs := max(r.Procs, r.Nodes*smallest)
	rate := bill{{Amount: float64(procs), Price: c.policy.tariff.Proc}}.rate(c.policy.chargeFactors(r))
	a.fixed[ofCharge] = max(a.fixed[ofCharge], cost(rate, r.seconds()))
	return a.withSpare(r, procs-r.Procs)
}

// MostProcs is the most processors that a job may come to hold. A node whose size is not known yet adds none.
func (c *Cluster) MostProcs(r *Request) int {
	if !r.wholeNodes {
		return r.Procs
	}
	most := 0
	for i := range r.chunks {
		ch := &r.chunks[i]
		largest, fewestPieces := 0, ch.Count
		for node := range ch.nodes.among(c.policy.compute) {
			if pieces := ch.pieces(emptyNodes{c}, node, load{}); pieces > 0 {
				largest = max(largest, c.nodes[node].Procs)
				fewestPieces = min(fewestPieces, pieces)
			}
		}
		most += largest * ((ch.Count + fewestPieces - 1) / fewestPieces)
	}
	return max(r.Procs, most)
}

func (c *Cluster) fewestProcs(a, b int) int { return c.nodes[a].Procs - c.nodes[b].Procs }

func (c *Cluster) cheapest(a, b int) int { return cmp.Compare(c.nodePrice(a), c.nodePrice(b)) }

func (c *Cluster) nodePrice(node int) float64 {
	p := c.policy
	gpus := p.amounts[node].Get(resource.GPUs)
	return float64(c.nodes[node].Procs)*p.tariff.Proc + float64(gpus)*p.dearestOn(node)
}

// sharesIfEmpty is where the job would go on an empty cluster.
func (c *Cluster) sharesIfEmpty(r *Request, prefer func(a, b int) int) []Share {
	p := c.policy
	return p.shares(fitting{request: r, nodes: p.offering, supply: emptyNodes{c}, prefer: prefer}.fit())
}

// wholeBeyondLimits names a limit or budget that the job passes by itself, even on the least of its nodes.
func (c *Cluster) wholeBeyondLimits(r *Request) error {
	if !r.wholeNodes || len(r.rules) == 0 {
		return nil
	}
	on := func(prefer func(a, b int) int) error {
		return r.beyondLimits(c.amountsOn(r, c.sharesIfEmpty(r, prefer)))
	}
	err := on(c.fewestProcs)
	if err == nil || on(c.cheapest) == nil {
		return nil
	}
	return fmt.Errorf("%w, since it takes whole nodes", err)
}
