package proc

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// Pipe identifies a pipe, with or without a name. The zero Pipe is none.
type Pipe struct{ device, inode uint64 }

// PipeAt is the pipe that a process has open as fd; ok is false if that is no pipe.
func PipeAt(pid, fd int) (p Pipe, ok bool) {
	var s unix.Statx_t
	// The file may be on a server that does not answer.
	err := unix.Statx(unix.AT_FDCWD, file(pid, "fd/"+strconv.Itoa(fd)), unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &s)
	if err != nil || s.Mode&unix.S_IFMT != unix.S_IFIFO {
		return Pipe{}, false
	}
	return Pipe{unix.Mkdev(s.Dev_major, s.Dev_minor), s.Ino}, true
}
