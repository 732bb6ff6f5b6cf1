package filestate

import (
	"io/fs"
	"os"
	"syscall"
)

// Stat is os.Stat. Only the administrator's commands are built for macOS, and they submit nothing.
func Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// Changed is a file's ctime in nanoseconds.
func Changed(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
