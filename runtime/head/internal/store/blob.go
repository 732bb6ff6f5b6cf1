package store

import (
	"fmt"
	"slices"
)

const chunkSize = MaxBytes / 3

// PutBlob writes a record of any size in chunks below prefix, a group for each.
// Commit them before the record that refers to them; DeletePrefix removes them.
func PutBlob[T any](prefix string, record T) []Group {
	// A crash may have left more chunks here than this record has.
	groups := []Group{{DeletePrefix(prefix)}}
	for chunk := range slices.Chunk(Put(prefix, record).Value, chunkSize) {
		groups = append(groups, Group{{Key: chunkKey(prefix, len(groups)), Value: chunk}})
	}
	return groups
}

// chunkKey counts from 1.
func chunkKey(prefix string, n int) string { return fmt.Sprintf("%s%04x", prefix, n) }

// HasBlob reads only the first chunk.
func HasBlob(r Reader, prefix string) (has bool, err error) {
	err = r.Scan(prefix, chunkKey(prefix, 2), func(string, []byte) error {
		has = true
		return nil
	})
	return has, err
}

func joinChunks(r Reader, prefix string) (value []byte, err error) {
	err = r.Scan(prefix, End(prefix), func(_ string, chunk []byte) error {
		value = append(value, chunk...)
		return nil
	})
	return value, err
}

// GetBlob reads what PutBlob wrote.
func GetBlob[T any](r Reader, prefix string) (record T, err error) {
	var value []byte
	if leader, onEtcd := r.(*Leader); onEtcd {
		value, err = leader.blobs.read(prefix)
	} else {
		value, err = joinChunks(r, prefix)
	}
	if err != nil {
		return record, err
	}
	if value == nil {
		return record, ErrNotFound
	}
	return decode[T](prefix, value)
}
