package capture

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// Sink is the file or terminal that one of the job's streams goes to. A write may hang
// with its file system, so the loop's goroutine never makes one.
type Sink struct {
	Name    string // runfolder.Stdout or runfolder.Stderr
	file    *os.File
	regular bool
	spooled bool
	device  uint64      // of a file of the owner's
	guard   *spoolGuard // nil unless the file is on the spool's file system

	mu      sync.Mutex
	size    int64
	midLine bool
}

// ErrFileLimit is the failure of a write beyond a Source's Limit.
var ErrFileLimit = errors.New("the job's limit on file size is reached")

// write adds what it can of the data. A limit other than 0 is the size that a regular file may reach.
func (s *Sink) write(data []byte, limit int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var refusal error
	if s.regular && limit > 0 && s.size+int64(len(data)) > limit {
		data = data[:max(0, limit-s.size)]
		refusal = ErrFileLimit
	}
	if err := s.guard.admit(s.file, len(data)); err != nil {
		return 0, err
	}
	n, err := s.append(data)
	s.guard.count(n)
	if err != nil {
		return n, err
	}
	return n, refusal
}

// splice moves what a pipe holds into a spooled file, unless that would meet a limit. At no moment
// are the bytes only in this process, so none is lost if it is killed.
func (s *Sink) splice(pipe int, limit int64) (int, error) {
	pending, err := unix.IoctlGetInt(pipe, unix.TIOCINQ)
	if err != nil {
		return 0, err
	}
	pending = max(pending, 1) // so that an empty pipe is told from one that has ended
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit > 0 && s.size+int64(pending) > limit {
		return 0, ErrFileLimit
	}
	if err := s.guard.admit(s.file, pending); err != nil {
		return 0, err
	}
	offset := s.size
	n, err := unix.Splice(pipe, nil, int(s.file.Fd()), &offset, pending, unix.SPLICE_F_NONBLOCK)
	if err != nil {
		return 0, err
	}
	s.size += n
	s.guard.count(int(n))
	return int(n), nil
}

// writeLine adds a line of the supervisor's own, to which no limit applies.
func (s *Sink) writeLine(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spooled {
		s.findLineEnd()
	}
	if s.midLine {
		line = "\n" + line
	}
	_, _ = s.append([]byte(line + "\n")) // the job's comment or its events say the same
}

func (s *Sink) append(data []byte) (int, error) {
	if s.spooled {
		if _, err := s.file.Seek(0, io.SeekEnd); err != nil {
			return 0, err
		}
	}
	n, err := s.file.Write(data)
	if n > 0 {
		s.size += int64(n)
		s.midLine = data[n-1] != '\n'
	}
	return n, err
}

// truncate shortens a spooled file to the size, and reports whether it was longer.
func (s *Sink) truncate(size int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.spooled || s.size <= size || s.file.Truncate(size) != nil {
		return false
	}
	s.size = size
	return true
}

// findLineEnd sets midLine from a spooled file's last byte.
func (s *Sink) findLineEnd() {
	last := make([]byte, 1)
	n, _ := s.file.ReadAt(last, s.size-1) // an empty file has none
	s.midLine = n == 1 && last[0] != '\n'
}

// UseDevice joins both streams into a terminal or another device.
func (c *Capture) UseDevice(name string, device *os.File) {
	c.Stdout = &Sink{Name: name, file: device}
	c.Stderr = c.Stdout
}

// OpenSpooled opens a stream's file in the run folder.
func (c *Capture) OpenSpooled(name string) (*Sink, error) {
	f, err := os.OpenFile(c.Folder.File(name), os.O_RDWR|os.O_CREATE, 0o600) // splice refuses O_APPEND
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil {
		err = c.Owner.Give(f)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Sink{Name: name, file: f, regular: true, spooled: true, guard: &c.guard, size: info.Size()}, nil
}

// OpenDirect opens a file of the owner's. It may hang, so call it outside the loop, and with the owner's rights.
func OpenDirect(stream runfolder.Output, mode fs.FileMode, afresh bool) (*Sink, error) {
	var f *os.File
	var err error
	if afresh {
		f, err = transfer.OpenAfresh(stream.Direct, mode)
	} else {
		f, err = transfer.OpenInPlace(stream.Direct, mode, stream.Outdated)
	}
	if err != nil {
		return nil, err
	}
	var file syscall.Stat_t
	fd := int(f.Fd())
	err = errors.Join(syscall.SetNonblock(fd, false), syscall.Fstat(fd, &file))
	if err != nil {
		f.Close()
		return nil, err
	}
	return &Sink{Name: stream.Name, file: f, regular: file.Mode&syscall.S_IFMT == syscall.S_IFREG, size: file.Size, device: file.Dev}, nil
}

// GuardSpool keeps a file of the owner's from filling the spool, if it is on the same file system.
func (c *Capture) GuardSpool(s *Sink) {
	var spool syscall.Stat_t
	if s.regular && syscall.Stat(string(c.Folder), &spool) == nil && spool.Dev == s.device {
		s.guard = &c.guard
	}
}
