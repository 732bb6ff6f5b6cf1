package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

const (
	bucket      = "torsion"
	lockTimeout = 3 * time.Second
)

var (
	// ErrDamaged marks a file that must not be used.
	ErrDamaged = errors.New("is damaged")
	// ErrInUse marks a file that another process holds.
	ErrInUse = errors.New("is in use by a running server")
)

// Bolt is the embedded store: one file, which one process holds at a time.
type Bolt struct{ db *bbolt.DB }

// Open checks and opens the file, making it if there is none.
func Open(path string) (*Bolt, error) {
	if err := verify(path); err != nil {
		return nil, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout: lockTimeout,
		// The list of free pages is rebuilt at start instead of written with every commit.
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
	})
	if err != nil {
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

// verify reads every record without writing. bbolt meets damage with a panic or a
// fault, and when it opens a file for writing, with one that cannot be caught.
func verify(path string) (err error) {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s %w", path, ErrInUse)
	case errors.Is(err, os.ErrPermission):
		return err
	case err != nil:
		return fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
	}
	defer db.Close()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%.200v", fault)
		}
		if err != nil {
			err = fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
		}
	}()
	return db.View(func(tx *bbolt.Tx) error {
		if info, err := os.Stat(path); err != nil || info.Size() < tx.Size() {
			return errors.Join(errors.New("it is cut short"), err)
		}
		records := tx.Bucket([]byte(bucket))
		if records == nil {
			return nil
		}
		// By lookup as well as in sequence, which checks the pages that lead to the records.
		return records.ForEach(func(key, _ []byte) error {
			_, err := unseal(key, records.Get(key))
			return err
		})
	})
}

// InUse reports whether another process holds the file.
func InUse(path string) bool {
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true})
	if err == nil {
		db.Close()
	}
	return errors.Is(err, bolterrors.ErrTimeout)
}

// seal appends a checksum, since bbolt keeps none of its records.
func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(bytes.Clone(value), checksum(key, value))
}

func unseal(key, sealed []byte) ([]byte, error) {
	n := len(sealed) - crc32.Size
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(key, sealed[:n]) {
		return nil, fmt.Errorf("record %.80q fails its checksum", key)
	}
	return sealed[:n], nil
}

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

// Close implements Store.
func (b *Bolt) Close() error { return b.db.Close() }

// Crowded implements Store. The file has no quota.
func (b *Bolt) Crowded() bool { return false }

// Get implements Reader.
func (b *Bolt) Get(key string) (value []byte, err error) {
	err = b.db.View(func(tx *bbolt.Tx) error {
		value, err = boltReader{tx}.Get(key)
		return err
	})
	return value, err
}

// Scan implements Reader.
func (b *Bolt) Scan(from, end string, visit func(key string, value []byte) error) error {
	return b.db.View(func(tx *bbolt.Tx) error { return boltReader{tx}.Scan(from, end, visit) })
}

// Snapshot implements Store.
func (b *Bolt) Snapshot() (Reader, func(), error) {
	tx, err := b.db.Begin(false)
	return boltReader{tx}, func() { _ = tx.Rollback() }, err // there is nothing to roll back
}

type boltReader struct{ tx *bbolt.Tx }

func (r boltReader) Get(key string) ([]byte, error) {
	sealed := r.tx.Bucket([]byte(bucket)).Get([]byte(key))
	if sealed == nil {
		return nil, ErrNotFound
	}
	return unseal([]byte(key), bytes.Clone(sealed))
}

func (r boltReader) Scan(from, end string, visit func(key string, value []byte) error) error {
	c := r.tx.Bucket([]byte(bucket)).Cursor()
	for key, sealed := c.Seek([]byte(from)); key != nil && string(key) < end; key, sealed = c.Next() {
		value, err := unseal(key, sealed)
		if err == nil {
			err = visit(string(key), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Commit implements Store, with one transaction and one round of syncs for all the groups.
func (b *Bolt) Commit(groups []Group) error {
	return b.db.Update(func(tx *bbolt.Tx) error {
		records := tx.Bucket([]byte(bucket))
		records.FillPercent = 0.9 // keys mostly rise, so a page that splits is seldom added to again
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
	if key := []byte(op.Key); op.Value != nil {
		return records.Put(key, seal(key, op.Value))
	} else if op.End == "" {
		return records.Delete(key)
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
