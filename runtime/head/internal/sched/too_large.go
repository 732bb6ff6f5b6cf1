package sched

// TooLarge reports whether a request would not fit on the nodes that it may use, were they all empty.
// Unlike Impossible it looks at no limit and no reservation.
func (s Snapshot) TooLarge(r *Request) bool {
	p := s.Cluster.policy
	return !s.Cluster.fitsEmpty(r, p.compute.or(p.gres))
}
