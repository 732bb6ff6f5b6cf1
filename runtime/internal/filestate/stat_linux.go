package filestate

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Stat is os.Stat, but not from the cache of a network file system.
func Stat(path string) (fs.FileInfo, error) {
	var fresh unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, &fresh) // only to renew the cache
	return os.Stat(path)
}

// Changed is a file's ctime in nanoseconds, which no program can set back as it can the mtime.
func Changed(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
