package autobackup

import (
	"fmt"
	"os"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// stride is how much is written between two looks at the disk. Each is synced, since
// a file system may otherwise make the store's next sync wait for the whole backup.
const stride = 1 << 20

// draft is a backup being written, which fails rather than pass its bound or crowd the store.
type draft struct {
	file    *os.File
	folder  *folder
	maxSize int64
	stopped func() error

	size    int64
	granted int64 // the size for which the disk is known to have room
}

func (d *draft) Write(data []byte) (int, error) {
	size := d.size + int64(len(data))
	if size > d.maxSize {
		return 0, fmt.Errorf("one backup is larger than backups.maxSize (%s)", resource.Bytes(d.maxSize))
	}
	if size > d.granted {
		if err := d.grow(size + stride); err != nil {
			return 0, err
		}
	}
	n, err := d.file.Write(data)
	d.size += int64(n)
	return n, err
}

func (d *draft) grow(size int64) error {
	if err := d.stopped(); err != nil {
		return err
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	enough, err := d.folder.makeRoom(size - d.size)
	if err != nil {
		return err
	}
	if !enough {
		return fmt.Errorf("the disk of %s is nearly full, and what is left is kept for the store", d.folder.dir)
	}
	d.granted = size
	return nil
}

func (d *draft) Seek(offset int64, whence int) (int64, error) { return d.file.Seek(offset, whence) }

func (d *draft) Truncate(size int64) error {
	d.size, d.granted = size, size
	return d.file.Truncate(size)
}

// disk is a file system's size and what is free of it, in bytes.
type disk struct{ total, free int64 }

func measureDisk(dir string) (disk, error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(dir, &s); err != nil {
		return disk{}, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	block := uint64(s.Bsize)
	return disk{total: int64(s.Blocks * block), free: int64(s.Bavail * block)}, nil
}

// maxReserve bounds the tenth of a disk that is left free.
const maxReserve = 2 << 30

// spare leaves free a tenth of the disk, and at least as much as the store would need to double.
func (k *Keeper) spare() (int64, error) {
	measure := k.measure
	if measure == nil {
		measure = measureDisk
	}
	d, err := measure(k.Dir.Backups())
	if err != nil {
		return 0, err
	}
	reserve := min(d.total/10, maxReserve)
	if store, err := os.Stat(k.Dir.Store()); err == nil {
		reserve = max(reserve, store.Size())
	}
	return d.free - reserve, nil
}
