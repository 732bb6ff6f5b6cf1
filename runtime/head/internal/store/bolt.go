package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/time/rate"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

const (
	bucket      = "torsion"
	lockTimeout = 3 * time.Second
	// The file's pages are shed this often while there are commits, and after so many bytes of a scan.
	shedEvery = 100 * time.Millisecond
	shedAfter = 16 << 20
)

var (
	// ErrDamaged marks a file that must not be used.
	ErrDamaged = errors.New("is damaged")
	// ErrInUse marks a file that another process holds.
	ErrInUse = errors.New("is in use by a running server")
)

// Bolt is the embedded store: one file, which one process holds at a time.
type Bolt struct {
	db   *bbolt.DB
	shed rate.Sometimes
}

// Open checks and opens the file, making it if there is none.
func Open(path string) (*Bolt, error) {
	if err := verify(path); err != nil {
		return nil, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout: lockTimeout,
		// The list of free pages is rebuilt at start instead of written with every commit.
		NoFreelistSync:  true,
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: mappingSize(path),
		// Without this, qemu-user counts the whole mapping as memory, and refuses it.
		MmapFlags: syscall.MAP_NORESERVE,
	})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	b := &Bolt{db: db, shed: rate.Sometimes{Interval: shedEvery}}
	err = b.update(func(*bbolt.Bucket) error { return nil }) // makes the bucket
	if err = errors.Join(err, durable.SyncDir(filepath.Dir(path))); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	_ = db.View(shedPages)
	return b, nil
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
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(value)+crc32.Size), value...), checksum(key, value))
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
	c, read := r.tx.Bucket([]byte(bucket)).Cursor(), 0
	for key, sealed := c.Seek([]byte(from)); key != nil && string(key) < end; key, sealed = c.Next() {
		read += len(sealed)
		if read > shedAfter {
			_ = shedPages(r.tx)
			read = 0
		}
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
	b.shed.Do(func() { _ = b.db.View(shedPages) })
	return b.update(func(records *bbolt.Bucket) error {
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

// update makes one commit. Its number goes into the root page, which every commit
// writes anyway, so that the page can be found if the header that names it is damaged.
func (b *Bolt) update(change func(records *bbolt.Bucket) error) error {
	return b.db.Update(func(tx *bbolt.Tx) error {
		growInProportion(tx)
		records, err := tx.CreateBucketIfNotExists([]byte(bucket))
		if err != nil {
			return err
		}
		if err := records.SetSequence(uint64(tx.ID())); err != nil {
			return err
		}
		return change(records)
	})
}

// shedPages leaves the file's pages to the kernel's cache. Each one ever read would
// otherwise count as the server's memory, and against any limit on its resident size.
// The transaction keeps the mapping in place. A failure does no harm.
func shedPages(tx *bbolt.Tx) error {
	_, _, errno := syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
	if errno != 0 {
		return errno
	}
	return nil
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
