package supervisor

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// sink is the file or terminal that one of the job's streams goes to. A write may hang
// with its file system, so the attempt's own goroutine never makes one.
type sink struct {
	name    string // runfolder.Stdout or runfolder.Stderr
	file    *os.File
	regular bool
	spooled bool
	guard   *spoolGuard // nil unless the file is on the spool's file system

	mu      sync.Mutex
	size    int64
	midLine bool
}

var errFileLimit = errors.New("the job's limit on file size is reached")

// write adds what it can of the data. A limit other than 0 is the size that a regular file may reach.
func (s *sink) write(data []byte, limit int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var refusal error
	if s.regular && limit > 0 && s.size+int64(len(data)) > limit {
		data = data[:max(0, limit-s.size)]
		refusal = errFileLimit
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

// writeLine adds a line of the supervisor's own, to which no limit applies.
func (s *sink) writeLine(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		line = "\n" + line
	}
	_, _ = s.append([]byte(line + "\n")) // the job's comment or its events say the same
}

func (s *sink) append(data []byte) (int, error) {
	n, err := s.file.Write(data)
	if n > 0 {
		s.size += int64(n)
		s.midLine = data[n-1] != '\n'
	}
	return n, err
}

// cut shortens a spooled file to the size, and reports whether it was longer.
func (s *sink) cut(size int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.spooled || s.size <= size || s.file.Truncate(size) != nil {
		return false
	}
	s.size = size
	s.findLineEnd()
	return true
}

// findLineEnd sets midLine from a spooled file's last byte.
func (s *sink) findLineEnd() {
	last := make([]byte, 1)
	n, _ := s.file.ReadAt(last, s.size-1) // an empty file has none
	s.midLine = n == 1 && last[0] != '\n'
}

// sinks lists the job's sinks: one if its streams are joined, and none before they are open.
func (a *attempt) sinks() []*sink {
	switch a.stdout {
	case nil:
		return nil
	case a.stderr:
		return []*sink{a.stdout}
	}
	return []*sink{a.stdout, a.stderr}
}

func (a *attempt) openOutput() error {
	if a.Rank == 0 && a.Interactive {
		return a.openTerminal()
	}
	stdout, err := a.openSink(a.Stdout)
	if stdout == nil {
		return err
	}
	stderr := stdout
	if a.Stderr != a.Stdout {
		stderr, err = a.openSink(a.Stderr)
	}
	if stderr == nil {
		stdout.file.Close()
		return err
	}
	a.stdout, a.stderr = stdout, stderr
	return nil
}

// openSink returns neither sink nor error if it has reached a verdict.
func (a *attempt) openSink(stream runfolder.Output) (*sink, error) {
	if stream.Direct == "" {
		return a.openSpooled(stream.Name)
	}
	s := &sink{name: stream.Name}
	var file syscall.Stat_t
	err := a.asUser(func() (err error) {
		s.file, err = transfer.OpenInPlace(stream.Direct, a.OutputMode, stream.Outdated)
		if err != nil {
			return err
		}
		fd := int(s.file.Fd())
		return errors.Join(syscall.SetNonblock(fd, false), syscall.Fstat(fd, &file))
	})
	if err != nil {
		a.blame(fmt.Errorf("cannot keep the output: %w", err))
		return nil, nil
	}
	s.regular = file.Mode&syscall.S_IFMT == syscall.S_IFREG
	s.size = file.Size
	var folder syscall.Stat_t
	if s.regular && syscall.Stat(string(a.Folder), &folder) == nil && folder.Dev == file.Dev {
		s.guard = &a.guard
	}
	return s, nil
}

func (a *attempt) openSpooled(name string) (*sink, error) {
	f, err := os.OpenFile(a.Folder.File(name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil {
		err = a.User.Give(f)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	s := &sink{name: name, file: f, regular: true, spooled: true, guard: &a.guard, size: info.Size()}
	s.findLineEnd()
	return s, nil
}

// say adds a line to the job's stderr, without waiting long for a terminal or a file system.
func (a *attempt) say(format string, args ...any) {
	stderr := a.stderr
	a.inBackground(5*time.Second, func() { stderr.writeLine(fmt.Sprintf(format, args...)) })
}

// closeOutput ends the pipes and closes the files. A network file system may report a failed write only now.
func (a *attempt) closeOutput() {
	for _, p := range a.pipes {
		a.closePipe(p)
	}
	for _, s := range a.sinks() {
		if s.spooled || !s.regular {
			s.file.Close()
			continue
		}
		closed := make(chan error, 1)
		err := errNoAnswer
		if a.inBackground(transfer.Stall, func() { closed <- s.file.Close() }) {
			err = <-closed
		}
		if err == nil {
			continue
		}
		text := fmt.Sprintf("the end of %s may be lost: %v", s.name, err)
		a.failOutput(job.ExitOutputLost, text)
		if s != a.stderr {
			a.say("=>> PBS: %s", text)
		}
	}
}
