package store

import (
	"maps"
	"slices"
)

// Memory is records that are kept nowhere else, for trials and tests.
type Memory map[string][]byte

// Get is as for any Reader.
func (m Memory) Get(key string) ([]byte, error) {
	if value, ok := m[key]; ok {
		return value, nil
	}
	return nil, ErrNotFound
}

// Keys lists those from from up to but without end, in order.
func (m Memory) Keys(from, end string) (keys []string) {
	for key := range maps.Keys(m) {
		if key >= from && key < end {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Scan is as for any Reader.
func (m Memory) Scan(from, end string, visit func(string, []byte) error) error {
	for _, key := range m.Keys(from, end) {
		if err := visit(key, m[key]); err != nil {
			return err
		}
	}
	return nil
}

// Apply carries out the groups in order.
func (m Memory) Apply(groups []Group) {
	for _, op := range slices.Concat(groups...) {
		switch {
		case op.Value != nil:
			m[op.Key] = op.Value
		case op.End == "":
			delete(m, op.Key)
		default:
			for _, key := range m.Keys(op.Key, op.End) {
				delete(m, key)
			}
		}
	}
}
