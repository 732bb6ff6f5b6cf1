package store

import (
	"math"
	"os"
	"syscall"

	"go.etcd.io/bbolt"
)

// mappingSize is the address space to reserve for the file, which costs no memory. When the file
// outgrows its mapping, a commit waits until no snapshot is open, and a backup holds one for seconds.
func mappingSize(path string) int {
	size := uint64(64 << 30)
	if info, err := os.Stat(path); err == nil {
		size = max(size, 4*uint64(info.Size()))
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err == nil {
		size = min(size, limit.Cur/8) // under ulimit -v, the heap needs the rest
	}
	return int(min(size, math.MaxInt/8))
}

// growInProportion keeps a small file small: under a large mapping bbolt would add 16 MiB at a time.
func growInProportion(tx *bbolt.Tx) {
	tx.DB().AllocSize = int(min(tx.Size()/4, 16<<20)) &^ (os.Getpagesize() - 1)
}
