package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// Pipe carries one stream of the script or of a hook to its sink. Given the file itself, a process
// that opened /dev/stderr would empty it, and nobody would hear of a write that fails.
//
// A pipe has a name in the run folder, so that what is in it can be saved if the supervisor is killed.
type Pipe struct {
	Source
	to     *Sink
	reader *os.File

	// The rest belongs to the loop's goroutine.
	ended   bool // it is empty, and nobody has it open
	flushed bool // since the last flush began
	// LastLine is a hook's, as of the last flush.
	LastLine string
	// Lost counts the bytes that could not be written.
	Lost int64
	// Failure is that of the first write that failed, or of one that met a limit.
	Failure error
	// Reported is for the caller to set, once it has told the user of the failure.
	Reported bool
}

// Source is who writes to a pipe.
type Source struct {
	// Name is runfolder.Script, or a hook's.
	Name string
	// AsOwner says that it runs as the job's owner.
	AsOwner bool
	// Limit is the size that it may give a file, or 0.
	Limit int64
	// Held, if set, takes its output in place of the sink.
	Held *Held
}

// OverLimit reports whether the pipe's output is discarded from now on, because it has met a limit.
func (p *Pipe) OverLimit() bool { return overLimit(p.Failure) }

func overLimit(err error) bool {
	return errors.Is(err, ErrFileLimit) || errors.As(err, new(*FloodError))
}

// Loss says what a pipe with a failure has lost, and why.
func (p *Pipe) Loss() string {
	cause := p.Failure
	var ofFile *fs.PathError
	if p.to.spooled && errors.As(cause, &ofFile) {
		cause = fmt.Errorf("write to the node's spool: %w", ofFile.Err)
	}
	if p.Lost == 0 {
		return fmt.Sprintf("the end of %s was lost: %v", p.to.Name, cause)
	}
	return fmt.Sprintf("%d bytes of %s were lost: %v", p.Lost, p.to.Name, cause)
}

// Close ends the pipe. If a hook has left a daemon that holds it, Close starts
// a process that discards the rest, so that the daemon does not die of its next message.
func (p *Pipe) Close(children *process.Children) error {
	defer p.reader.Close()
	if p.ended || p.Name == runfolder.Script {
		return nil
	}
	var rest *os.File
	err := control(p.reader, func(fd int) (err error) {
		rest, err = openReader("/proc/self/fd/" + strconv.Itoa(fd))
		return err
	})
	if err != nil {
		return err
	}
	defer rest.Close()
	if !hasWriter(rest) {
		return nil
	}
	if err := syscall.SetNonblock(int(rest.Fd()), false); err != nil {
		return err
	}
	_, err = children.Start(process.Spec{
		Path:    "/bin/sh",
		Args:    []string{"sh", "-c", "exec cat >/dev/null 2>&1"},
		Env:     jobenv.Base(nil).List(),
		Dir:     "/",
		Streams: process.Streams{Stdin: rest, Stdout: rest, Stderr: rest},
	})
	return err
}

// makePipe does without the name if the file system will not have it.
// A writer that is also a reader never gets SIGPIPE, which lets a hook finish after its supervisor has died.
func makePipe(path string, writerReads bool) (reader, writer *os.File, err error) {
	err = unix.Mkfifo(path, 0o600)
	if errors.Is(err, unix.EEXIST) { // in a spare folder, whose last job may have opened it to others
		err = unix.Chmod(path, 0o600)
	}
	if err != nil {
		return os.Pipe()
	}
	reader, err = openReader(path)
	if err != nil {
		return nil, nil, err
	}
	access := unix.O_WRONLY
	if writerReads {
		access = unix.O_RDWR
	}
	fd, err := unix.Open(path, access|unix.O_CLOEXEC, 0)
	if err != nil {
		reader.Close()
		return nil, nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return reader, os.NewFile(uintptr(fd), path), nil
}

func openReader(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// inUse is false only if the pipe is empty and has no writer.
func (p *Pipe) inUse() bool {
	if p.ended {
		return false
	}
	state := []unix.PollFd{{Events: unix.POLLIN}}
	_ = control(p.reader, func(fd int) error { // a failure leaves it in use
		state[0].Fd = int32(fd)
		_, err := unix.Poll(state, 0)
		return err
	})
	return state[0].Revents != unix.POLLHUP
}

// hasWriter may use up a byte of a pipe that does not block.
func hasWriter(reader *os.File) bool {
	var n int
	err := control(reader, func(fd int) (err error) {
		n, err = unix.Read(fd, make([]byte, 1))
		return err
	})
	return n > 0 || errors.Is(err, unix.EAGAIN)
}

// control lends out a file's descriptor. Fd would make the file block.
func control(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	err = raw.Control(func(fd uintptr) { result = use(int(fd)) })
	return errors.Join(err, result)
}
