package sched

// EstimateAlone is when an element would start if its array joined the line at the given time, and had the nodes
// as they are to itself. It is for an array that is not in line yet, and so cannot be sooner.
func (s Snapshot) EstimateAlone(joins Time, e Element) Estimate {
	empty := NewCluster(s.Cluster.policy)
	for i, known := range s.Cluster.nodes {
		empty.change(i, func(n *node) { n.Node = known.Node })
	}
	array := *e.Array
	array.Copies = e.Ahead + 1
	e.Array = &array
	empty.Add(e.Array)
	s.Cluster, s.Promises = empty, nil
	return s.EstimateElement(joins, e)
}
