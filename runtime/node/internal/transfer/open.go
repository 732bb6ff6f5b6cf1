package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/unix"
)

// leasePatience is longer than the 45 seconds after which the kernel takes a lease away by default.
const leasePatience = 100 * time.Second

// OpenInPlace opens the file that a job writes to as it runs. It empties the file if that is still
// as outdated describes it. While the file is open, no other job empties it.
func OpenInPlace(path string, mode fs.FileMode, outdated Mark) (*os.File, error) {
	f, err := openOutput(path, mode)
	if err != nil {
		return nil, err
	}
	if outdated != (Mark{}) {
		lock(f, nil)
		defer unlock(f)
		if err := emptyIfStill(f, outdated); err != nil {
			f.Close()
			return nil, err
		}
	}
	markInUse(f)
	return f, nil
}

// OpenAfresh is OpenInPlace for a job that empties the file whatever its age, unless a running job writes to it.
func OpenAfresh(path string, mode fs.FileMode) (*os.File, error) {
	f, err := openOutput(path, mode)
	if err != nil {
		return nil, err
	}
	lock(f, nil)
	defer unlock(f)
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() && info.Size() > 0 && !inUse(f) {
		err = f.Truncate(0)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	markInUse(f)
	return f, nil
}

// openOutput opens a file for appending. A new one gets the mode, whatever the umask.
func openOutput(path string, mode fs.FileMode) (*os.File, error) {
	flags := os.O_WRONLY | os.O_APPEND | os.O_CREATE
	f, err := open(path, flags|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return open(path, flags, mode)
	}
	if err == nil {
		_ = f.Chmod(mode) // some file systems have no modes
	}
	return f, err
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

// open waits until a lease on the file, such as an NFSv4 delegation, has been given back.
// The first try is what asks its holder to do so.
func open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	giveUp := time.Now().Add(leasePatience)
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: longestPause}
	for {
		f, err := openAtOnce(path, flags, mode)
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(giveUp) {
			return f, err
		}
		time.Sleep(pauses.NextBackOff())
	}
}

// openAtOnce does not wait for a pipe's other end. Nor does it follow the links in /proc, through
// which a path such as /dev/stdout would mean one of the daemon's own files.
func openAtOnce(path string, flags int, mode fs.FileMode) (*os.File, error) {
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
