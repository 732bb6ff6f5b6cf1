package sim

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// change is processors that a run took on a node, or gave back.
type change struct {
	at    int64
	procs int
}

// noteSlots learns the sizes of nodes from the slots that were in use.
func (b *books) noteSlots(e *accounting.End) {
	seen := 0
	for node, slots := range e.Shares() {
		seen += slots.Len()
		if seen > resource.MaxCount {
			return
		}
		node = b.word(node)
		_, last := slots.Bounds()
		if last >= 0 {
			b.slots[node] = max(b.slots[node], last+1)
		}
		if e.Unnumbered {
			b.changes[node] = append(b.changes[node], change{e.Start, slots.Len()}, change{e.Start + max(1, int64(e.Wall)), -slots.Len()})
		}
	}
}

// sizeByOverlap gives each node whose records do not number its processors as many as were ever in use at once.
func (b *books) sizeByOverlap() {
	for node, changes := range b.changes {
		slices.SortFunc(changes, func(x, y change) int { return cmp.Or(cmp.Compare(x.at, y.at), x.procs-y.procs) })
		inUse := 0
		for _, c := range changes {
			inUse += c.procs
			b.slots[node] = max(b.slots[node], min(inUse, resource.MaxCount))
		}
	}
}
