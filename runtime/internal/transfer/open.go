package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// OpenOutput opens a file for a job's output. A new one gets the mode, whatever the umask.
func OpenOutput(path string, mode fs.FileMode, keep bool) (*os.File, error) {
	flags := os.O_WRONLY | os.O_APPEND | os.O_CREATE
	f, err := open(path, flags|os.O_EXCL, mode)
	if err == nil {
		_ = f.Chmod(mode) // some file systems have no modes
	}
	if !errors.Is(err, fs.ErrExist) {
		return f, err
	}
	if !keep {
		flags |= os.O_TRUNC
	}
	return open(path, flags, mode)
}

// OpenRegular opens a file for reading, and refuses a pipe or a device.
func OpenRegular(path string) (*os.File, fs.FileInfo, error) {
	f, err := open(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, nil, cmp.Or(err, fmt.Errorf("%s is not a regular file", path))
	}
	return f, info, nil
}

// open does not wait for a pipe's other end. Nor does it follow the links in /proc, through
// which a path such as /dev/stdout would mean one of the daemon's own files.
func open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	flags |= unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	for {
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Mode: uint64(mode.Perm()), Resolve: unix.RESOLVE_NO_MAGICLINKS})
		switch {
		case err == nil:
			return os.NewFile(uintptr(fd), path), nil
		case errors.Is(err, unix.ENOSYS): // before Linux 5.6
			return os.OpenFile(path, flags, mode)
		case !errors.Is(err, unix.EINTR):
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
