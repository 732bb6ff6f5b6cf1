package supervisor

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// pipe carries one stream of the script or of a hook to its sink. Given the file itself, a process
// that opened /dev/stderr would empty it, and nobody would hear of a write that fails.
//
// A pipe has a name in the run folder, so that what is in it can be saved if the supervisor is killed.
type pipe struct {
	source
	to     *sink
	reader *os.File

	// These belong to the attempt's goroutine.
	ended    bool   // it is empty, and nobody has it open
	flushed  bool   // since the last flush began
	lastLine string // as of the last flush
	lost     int64
	failure  error // of the first write that failed
	reported bool
}

// source is who writes to a pipe.
type source struct {
	name string // runfolder.Script, or a hook's
	// limit is the size that it may give a file, or 0.
	limit int64
	// held, if set, takes its output in place of the sink.
	held *heldOutput
}

func (p *pipe) ofScript() bool { return p.name == runfolder.Script }

func (a *attempt) pipePath(name string, to *sink) string {
	return a.Folder.File("pipe-" + name + "." + to.name)
}

// spawnPiped starts a command whose standard output and error are pipes to the job's sinks.
func (a *attempt) spawnPiped(cmd command, from source) (*child, error) {
	for _, to := range a.sinks() {
		reader, writer, err := makePipe(a.pipePath(from.name, to), from.name != runfolder.Script)
		if err != nil {
			return nil, err
		}
		defer writer.Close()
		a.startPipe(from, reader, to)
		if !cmd.site {
			if err := a.User.Give(writer); err != nil { // or else /dev/stderr would not open
				return nil, err
			}
		}
		if to == a.stdout {
			cmd.files[1] = writer
		}
		if to == a.stderr {
			cmd.files[2] = writer
		}
	}
	return a.spawn(cmd)
}

// makePipe does without the name if the file system will not have it.
// A writer that is also a reader never gets SIGPIPE, which lets a hook finish after its supervisor has died.
func makePipe(path string, writerReads bool) (reader, writer *os.File, err error) {
	if unix.Mkfifo(path, 0o600) != nil {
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

func (a *attempt) startPipe(from source, reader *os.File, to *sink) {
	p := &pipe{source: from, reader: reader, to: to}
	a.pipes = append(a.pipes, p)
	go (&pump{attempt: a, pipe: p}).start()
}

// pipesOf lists the pipes of the script or of a hook, stdout's first.
func (a *attempt) pipesOf(name string) []*pipe {
	return slices.DeleteFunc(slices.Clone(a.pipes), func(p *pipe) bool { return p.name != name })
}

func allEnded(pipes []*pipe) bool {
	return !slices.ContainsFunc(pipes, func(p *pipe) bool { return !p.ended })
}

// flush waits until what is in the pipes now has been written. It does not wait for their writers.
func (a *attempt) flush(pipes []*pipe) {
	for _, p := range pipes {
		p.flushed = false
		_ = p.reader.SetReadDeadline(time.Unix(1, 0)) // it is open until closePipe
	}
	behind := func(p *pipe) bool { return !p.flushed && !p.ended }
	a.await(transfer.Stall, func() bool { return !slices.ContainsFunc(pipes, behind) })
	for _, p := range pipes {
		if behind(p) && p.failure == nil {
			p.failure = errNoAnswer
		}
		_ = os.Remove(a.pipePath(p.name, p.to)) // it goes with the folder at the latest
	}
}

// closePipe leaves a daemon that a hook has started a reader, so that it does not die of its next message.
func (a *attempt) closePipe(p *pipe) {
	defer p.reader.Close()
	if p.ended || p.ofScript() {
		return
	}
	var rest *os.File
	err := control(p.reader, func(fd int) (err error) {
		rest, err = openReader("/proc/self/fd/" + strconv.Itoa(fd))
		return err
	})
	if err != nil {
		return
	}
	defer rest.Close()
	if !hasWriter(rest) || syscall.SetNonblock(int(rest.Fd()), false) != nil {
		return
	}
	_, err = a.spawn(command{
		path: "/bin/sh", args: []string{"sh", "-c", "exec cat >/dev/null 2>&1"}, dir: "/", site: true,
		env: runfolder.Environment{"PATH": runfolder.SystemPath}.Variables(), files: [3]*os.File{rest, rest, rest},
	})
	if err != nil {
		a.note("cannot discard the output of what %s left running: %v", p.name, err)
	}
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
