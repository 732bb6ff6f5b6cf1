package store

import (
	"fmt"
	"slices"
)

// pack turns groups into as few of etcd's transactions as its limits allow, without splitting any.
func pack(groups []Group) ([]Group, error) {
	var packed []Group
	var open Group
	for _, g := range groups {
		merged := merge(open, g)
		if !merged.Fits() && len(open) > 0 {
			packed, merged = append(packed, open), merge(nil, g)
		}
		if open = merged; !open.Fits() {
			return nil, fmt.Errorf("the change of record %s is too large for etcd", g[0].Key)
		}
	}
	if len(open) > 0 {
		packed = append(packed, open)
	}
	return packed, nil
}

// Fits reports whether the group is within MaxOps and MaxBytes.
func (g Group) Fits() bool {
	size := 0
	for _, op := range g {
		size += len(op.Key) + len(op.End) + len(op.Value)
	}
	return len(g) <= MaxOps && size <= MaxBytes
}

// merge has the effect of earlier and then later, with no key both written and
// written or deleted again: etcd refuses such a transaction.
func merge(earlier, later Group) Group {
	ops := slices.Clone(earlier)
	for _, op := range later {
		ops = slices.DeleteFunc(ops, func(old Op) bool { return old.End == "" && op.covers(old.Key) })
		for i, old := range ops {
			if op.Value != nil && old.covers(op.Key) { // the deletion goes round the key
				ops[i].Key = op.Key + "\x00"
				ops = append(ops, Op{Key: old.Key, End: op.Key})
			}
		}
		ops = slices.DeleteFunc(append(ops, op), func(op Op) bool { return op.End != "" && op.End <= op.Key })
	}
	return ops
}

func (op Op) covers(key string) bool {
	return op.End == "" && key == op.Key || op.End != "" && op.Key <= key && key < op.End
}
