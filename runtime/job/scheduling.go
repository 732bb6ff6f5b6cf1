package job

import (
	"cmp"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Scheduling is what a job asks of the scheduler apart from its list of resources, over which it wins.
type Scheduling struct {
	QOS, Reservation, Partition, NodeAccess, Gres string
	// Flaw says what could not be understood. A job with one is admitted to no execution queue.
	Flaw string
}

// Over is the list with what s sets.
func (s Scheduling) Over(l resource.List) resource.List {
	l.QOS = cmp.Or(s.QOS, l.QOS)
	l.Reservation = cmp.Or(s.Reservation, l.Reservation)
	l.Partition = cmp.Or(s.Partition, l.Partition)
	l.NodeAccess = cmp.Or(s.NodeAccess, l.NodeAccess)
	l.Gres = cmp.Or(s.Gres, l.Gres)
	return l
}
