package store

import (
	"fmt"
	"slices"
)

// etcd allows a transaction 128 operations. One that is nested in it may have as many as the outer one has left.
// So a transaction is the leader's count and up to maxNested transactions, of MaxOps each.
const (
	maxNested    = 7
	maxPackedOps = maxNested * MaxOps
	// rangeBytes is room for the keys that are added where a range is parted.
	rangeBytes = 32 << 10
)

// pack turns groups into as few of etcd's transactions as its limits allow, without splitting any.
func pack(groups []Group) ([]Group, error) {
	var packed []Group
	open := newMerger()
	for _, g := range groups {
		// An operation may part a range in two, and so count twice.
		if open.len() > 0 && (open.len()+2*len(g) > maxPackedOps || open.size+g.size() > MaxBytes) {
			packed = append(packed, open.ops())
			open = newMerger()
		}
		for _, op := range g {
			open.add(op)
		}
		if open.len() > maxPackedOps || open.size > MaxBytes+rangeBytes {
			return nil, fmt.Errorf("the change of record %s is too large for etcd", g[0].Key)
		}
	}
	if open.len() > 0 {
		packed = append(packed, open.ops())
	}
	return packed, nil
}

// Fits reports whether the group is within MaxOps and MaxBytes.
func (g Group) Fits() bool { return len(g) <= MaxOps && g.size() <= MaxBytes }

func (g Group) size() (bytes int) {
	for _, op := range g {
		bytes += op.size()
	}
	return bytes
}

func (op Op) size() int { return len(op.Key) + len(op.End) + len(op.Value) }

// merger has the effect of the operations added to it, with no key both written and
// written or deleted again: etcd refuses such a transaction.
type merger struct {
	points []Op // of one key each
	place  map[string]int
	ranges []Op // which do not overlap
	size   int  // an upper bound
}

func newMerger() *merger { return &merger{place: map[string]int{}} }

func (m *merger) len() int { return len(m.points) + len(m.ranges) }

func (m *merger) ops() Group { return slices.Concat(m.ranges, m.points) }

func (m *merger) add(op Op) {
	m.size += op.size()
	if op.End != "" {
		m.addRange(op)
		return
	}
	if op.Value != nil {
		m.spare(op.Key)
	}
	if i, known := m.place[op.Key]; known {
		m.size -= m.points[i].size()
		m.points[i] = op
		return
	}
	m.place[op.Key] = len(m.points)
	m.points = append(m.points, op)
}

func (m *merger) addRange(op Op) {
	if op.End <= op.Key {
		return
	}
	for i := range m.points {
		if op.covers(m.points[i].Key) {
			m.points[i].Value = nil // a key may be deleted twice
		}
	}
	m.ranges = slices.DeleteFunc(m.ranges, func(old Op) bool {
		overlaps := old.Key < op.End && op.Key < old.End
		if overlaps {
			op.Key, op.End = min(op.Key, old.Key), max(op.End, old.End)
		}
		return overlaps
	})
	m.ranges = append(m.ranges, op)
}

// spare has the deletion of a range go round a key.
func (m *merger) spare(key string) {
	i := slices.IndexFunc(m.ranges, func(r Op) bool { return r.covers(key) })
	if i < 0 {
		return
	}
	whole := m.ranges[i]
	m.ranges = slices.Delete(m.ranges, i, i+1)
	for _, part := range []Op{{Key: whole.Key, End: key}, {Key: key + "\x00", End: whole.End}} {
		if part.Key < part.End {
			m.ranges = append(m.ranges, part)
		}
	}
	m.size += 2*len(key) + 1
}

func (op Op) covers(key string) bool {
	return op.End == "" && key == op.Key || op.End != "" && op.Key <= key && key < op.End
}
