package store

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

const bucket = "torsion"

// Bolt is the embedded store: one file, which one process holds at a time.
type Bolt struct{ db *bbolt.DB }

// Open opens the file, making it if there is none.
func Open(path string) (*Bolt, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout: 3 * time.Second,
		// The list of free pages is rebuilt at start instead of written with every commit.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another server", path)
	} else if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists([]byte(bucket))
		return err
	})
	if err = errors.Join(err, durable.SyncDir(filepath.Dir(path))); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return &Bolt{db}, nil
}

// Close releases the file.
func (b *Bolt) Close() error { return b.db.Close() }

// Get implements Reader.
func (b *Bolt) Get(key string) (value []byte, err error) {
	err = b.db.View(func(tx *bbolt.Tx) error {
		if value = bytes.Clone(tx.Bucket([]byte(bucket)).Get([]byte(key))); value == nil {
			return ErrNotFound
		}
		return nil
	})
	return value, err
}

// Scan implements Reader.
func (b *Bolt) Scan(from, end string, visit func(key string, value []byte) error) error {
	return b.db.View(func(tx *bbolt.Tx) error {
		c := tx.Bucket([]byte(bucket)).Cursor()
		for key, value := c.Seek([]byte(from)); key != nil && string(key) < end; key, value = c.Next() {
			if err := visit(string(key), value); err != nil {
				return err
			}
		}
		return nil
	})
}

// Commit applies the groups in order and returns once they are on disk. Callers
// may rely only on each group being atomic, although here the whole is.
func (b *Bolt) Commit(groups []Group) error {
	return b.db.Update(func(tx *bbolt.Tx) error {
		records := tx.Bucket([]byte(bucket))
		for _, group := range groups {
			for _, op := range group {
				if err := apply(records, op); err != nil {
					return fmt.Errorf("record %s: %w", op.Key, err)
				}
			}
		}
		return nil
	})
}

func apply(records *bbolt.Bucket, op Op) error {
	if op.Value != nil {
		return records.Put([]byte(op.Key), op.Value)
	}
	if op.End == "" {
		return records.Delete([]byte(op.Key))
	}
	// Deleting under a cursor makes it skip keys, so collect them first.
	var keys [][]byte
	c := records.Cursor()
	for key, _ := c.Seek([]byte(op.Key)); key != nil && string(key) < op.End; key, _ = c.Next() {
		keys = append(keys, key)
	}
	for _, key := range keys {
		if err := records.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
