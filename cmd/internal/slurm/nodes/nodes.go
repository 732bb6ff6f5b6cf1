// Package nodes is the cluster's queues and nodes as sinfo and scontrol see them.
package nodes

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Cluster is the settings in force, the partitions by name and the nodes in hostlist order.
type Cluster struct {
	api.Cluster
	Partitions []*Partition
	Nodes      []*Node
}

// Partition is a queue, with the nodes that its jobs can get.
type Partition struct {
	api.Queue
	IsDefault bool
	// Default, Min and Max are the queue's, over the server's.
	Default, Min, Max resource.List
	Nodes             []*Node
}

// Node is a node with what its jobs hold.
type Node struct {
	api.Node
	Used       show.TRES
	Partitions []string
}

// Load asks the server.
func Load(ctx context.Context, client *api.Client) (*Cluster, error) {
	cluster, err := client.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	all, err := client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	return New(cluster, all.Nodes), nil
}

// New puts the nodes in their partitions.
func New(cluster api.Cluster, nodes []api.Node) *Cluster {
	c := &Cluster{Cluster: cluster}
	for _, n := range nodes {
		node := &Node{Node: n}
		for _, j := range n.Jobs {
			node.Used.CPUs = min(n.NP, node.Used.CPUs+j.Slots.Len())
			node.Used.Mem += j.Mem
			node.Used.Named = node.Used.Named.Plus(j.Amounts())
		}
		c.Nodes = append(c.Nodes, node)
	}
	s := cluster.Settings
	for _, q := range cluster.Queues {
		p := &Partition{Queue: q, IsDefault: q.Name == s.DefaultQueue, Default: q.Default.Over(s.Default), Min: q.Min.Over(s.Min), Max: q.Max.Over(s.Max)}
		reached := map[string]bool{}
		c.reach(q.Name, map[string]bool{}, reached)
		for _, n := range c.Nodes {
			if reached[n.Name] {
				p.Nodes = append(p.Nodes, n)
				n.Partitions = append(n.Partitions, q.Name)
			}
		}
		c.Partitions = append(c.Partitions, p)
	}
	return c
}

// reach marks the nodes of a queue, or of those that it routes to.
func (c *Cluster) reach(name string, seen, reached map[string]bool) {
	i := slices.IndexFunc(c.Queues, func(q api.Queue) bool { return q.Name == name })
	if i < 0 || seen[name] {
		return
	}
	seen[name] = true
	q := c.Queues[i]
	for _, next := range q.Route {
		c.reach(next, seen, reached)
	}
	if q.Routes() {
		return
	}
	listed := map[string]bool{}
	for _, host := range spec.ExpandHosts(q.Hosts...) {
		listed[host] = true
	}
	for _, n := range c.Nodes {
		lacks := func(need string) bool { return need != n.Name && !slices.Contains(n.Properties, need) }
		if (q.Hosts == nil || listed[n.Name]) && !slices.ContainsFunc(q.NeedNodes, lacks) {
			reached[n.Name] = true
		}
	}
}

// State is UP, or DOWN if it starts no job, DRAIN if it takes none, and INACTIVE if neither.
func (p *Partition) State() string {
	takes := p.Enabled && !p.Draining
	switch {
	case takes && p.Started:
		return "UP"
	case takes:
		return "DOWN"
	case p.Started:
		return "DRAIN"
	}
	return "INACTIVE"
}

// Groups is those that may submit, or empty for all.
func (p *Partition) Groups() string {
	if p.ACL.IgnoreGroups {
		return ""
	}
	return strings.Join(p.ACL.Groups, ",")
}

// SubmitHosts is those from which jobs may come, or empty for all.
func (p *Partition) SubmitHosts() string {
	if p.ACL.IgnoreHosts {
		return ""
	}
	return strings.Join(p.ACL.Hosts, ",")
}

// NodeBound is the number of nodes that a queue's minimum or maximum names, or 0.
func NodeBound(l resource.List) int {
	if l.NodeCount > 0 || l.Nodes == "" {
		return l.NodeCount
	}
	shape, _ := resource.List{Nodes: l.Nodes}.Shape() // the configuration was checked
	return shape.Nodes()
}

// Fold is the nodes as a host list.
func Fold(nodes []*Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return strings.Join(hostlist.Fold(names), ",")
}

// TRES is all that the node has.
func (n *Node) TRES() show.TRES {
	return show.TRES{CPUs: n.NP, Mem: n.Mem, Named: n.Resources.Plus(resource.Of(resource.GPUs, resource.Count(n.GPUs)))}
}

// Features is the node's properties, or empty.
func (n *Node) Features() string { return strings.Join(n.Properties, ",") }

// Gres is what the node has besides processors and memory, such as gpu:a100:2, or empty. With used it is what jobs hold of that.
func (n *Node) Gres(used bool) string {
	var types []string
	counts := map[string]int{}
	for index := range n.GPUs {
		name := "gpu"
		if index < len(n.GPUDevices) && n.GPUDevices[index].Type != "" {
			name += ":" + n.GPUDevices[index].Type
		}
		if !slices.Contains(types, name) {
			types = append(types, name)
		}
		if !used || slices.ContainsFunc(n.Jobs, func(j api.NodeJob) bool { return j.GPUs.Has(index) }) {
			counts[name]++
		}
	}
	var items []string
	for _, name := range types {
		items = append(items, name+":"+strconv.Itoa(counts[name]))
	}
	for a := range n.Resources.All() {
		if used {
			a.Value = n.ResourcesInUse.Get(a.Name)
		}
		name, count := show.Gres(a)
		items = append(items, name+":"+count)
	}
	return strings.Join(items, ",")
}

// Reason is why the node takes no jobs, or empty.
func (n *Node) Reason() string {
	switch s := n.State(); {
	case s.Base != Down && !s.Drain:
		return ""
	case n.Draining:
		return cmp.Or(n.Note, "no longer in the configuration")
	case n.Offline:
		return cmp.Or(n.Note, n.Fault, n.Describe(), "offline")
	}
	return cmp.Or(n.Describe(), n.Fault, n.Note, "Not responding")
}
