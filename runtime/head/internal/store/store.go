// Package store keeps the server's records: Get, Scan and atomic Commit over ordered keys.
package store

import "errors"

// MaxOps and MaxBytes bound a Group. They leave room within etcd's limits on a transaction, 128 and 1.5 MiB.
const (
	MaxOps   = 120
	MaxBytes = 1400 << 10
)

var (
	// ErrNotFound is Get's answer for a key that has no record.
	ErrNotFound = errors.New("no such record")
	// ErrDeposed is Commit's answer once another server may lead. Some of the groups may have been committed.
	ErrDeposed = errors.New("this server no longer leads")
)

// Op writes Value at Key, or else deletes Key, or the keys from Key up to but without End.
type Op struct {
	Key, End string
	Value    []byte
}

// Group is operations that take effect together or not at all.
type Group []Op

// Reader reads committed records.
type Reader interface {
	Get(key string) ([]byte, error)
	// Scan visits the keys from from up to but without end, in order, until visit fails.
	// The value is valid only during the visit.
	Scan(from, end string, visit func(key string, value []byte) error) error
}

// Store is the records of the one server that may change them.
type Store interface {
	Reader
	// Commit applies the groups in order, and returns once they are durable.
	// After an error any number of the first ones may have been applied, and no other ever will be.
	Commit(groups []Group) error
	// Snapshot is the records as they are now. Release it soon: until then no room is used again.
	Snapshot() (r Reader, release func(), err error)
	// Crowded reports whether old records should make room before their time.
	Crowded() bool
	Close() error
}

// Everything is the bounds of a Scan of all records.
const Everything, EndOfEverything = "", "\x7f"
