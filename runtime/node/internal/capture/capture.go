// Package capture carries the standard output and error of a job's script and hooks through pipes
// to their files or terminal, and keeps account of what could not be written.
package capture

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/node/internal/eventloop"
	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// ErrNoAnswer is a file system that hangs.
var ErrNoAnswer = errors.New("the file system does not answer")

// terminalWait is the longest that a line of the supervisor's, or a hook's held output, is waited for.
const terminalWait = 5 * time.Second

// Capture is the output of one part of an attempt. Only its loop's goroutine may use it.
type Capture struct {
	Loop   *eventloop.Loop
	Folder runfolder.Folder
	Owner  asuser.Identity
	// WriteFailed is called in the loop after each write that fails.
	WriteFailed func(*Pipe)

	// Stdout and Stderr are nil until they are open, and the same if the streams are joined.
	Stdout, Stderr *Sink

	pipes []*Pipe
	guard spoolGuard
}

// Sinks lists the open sinks, each once.
func (c *Capture) Sinks() []*Sink {
	switch c.Stdout {
	case nil:
		return nil
	case c.Stderr:
		return []*Sink{c.Stdout}
	}
	return []*Sink{c.Stdout, c.Stderr}
}

// Connect makes pipes from a source to the sinks. The caller starts the process with their ends, and then closes those.
func (c *Capture) Connect(from Source) (process.Streams, error) {
	var ends process.Streams
	for _, to := range c.Sinks() {
		reader, writer, err := makePipe(c.pipePath(from.Name, to), from.Name != runfolder.Script)
		if err != nil {
			ends.Close()
			return process.Streams{}, err
		}
		c.startPipe(from, reader, to)
		if to == c.Stdout {
			ends.Stdout = writer
		}
		if to == c.Stderr {
			ends.Stderr = writer
		}
		if !from.AsOwner {
			continue
		}
		if err := c.Owner.Give(writer); err != nil { // or else /dev/stderr would not open
			ends.Close()
			return process.Streams{}, err
		}
	}
	return ends, nil
}

// Adopt takes up the pipes that a dead supervisor made for a source. They keep their content for as long as a process has them open.
func (c *Capture) Adopt(from Source) {
	for _, to := range c.Sinks() {
		reader, err := openReader(c.pipePath(from.Name, to))
		if err == nil {
			c.startPipe(from, reader, to)
		}
	}
}

func (c *Capture) pipePath(source string, to *Sink) string {
	return c.Folder.File(runfolder.PipeName(source, to.Name))
}

func (c *Capture) startPipe(from Source, reader *os.File, to *Sink) {
	p := &Pipe{Source: from, reader: reader, to: to}
	c.pipes = append(c.pipes, p)
	go (&pump{capture: c, pipe: p}).start()
}

// Pipes lists every pipe.
func (c *Capture) Pipes() []*Pipe { return c.pipes }

// PipesOf lists the pipes of a source, stdout's first.
func (c *Capture) PipesOf(source string) []*Pipe {
	return slices.DeleteFunc(slices.Clone(c.pipes), func(p *Pipe) bool { return p.Name != source })
}

// Ended reports whether a source's pipes are empty, and nobody has them open.
func (c *Capture) Ended(source string) bool {
	return !slices.ContainsFunc(c.pipes, func(p *Pipe) bool { return p.Name == source && !p.ended })
}

// Flush waits until what is in the pipes now has been written. It does not wait for their writers.
// A pipe of the script's that nobody uses keeps its name, for the next attempt that gets the folder.
func (c *Capture) Flush(pipes []*Pipe) {
	for _, p := range pipes {
		p.flushed = false
		_ = p.reader.SetReadDeadline(time.Unix(1, 0)) // it is open until Pipe.Close
	}
	behind := func(p *Pipe) bool { return !p.flushed && !p.ended }
	c.Loop.Await(transfer.Stall, func() bool { return !slices.ContainsFunc(pipes, behind) })
	for _, p := range pipes {
		if behind(p) && p.Failure == nil {
			p.Failure = ErrNoAnswer
		}
		if p.Name != runfolder.Script || p.inUse() {
			_ = os.Remove(c.pipePath(p.Name, p.to)) // it goes with the folder at the latest
		}
	}
}

// AddLine adds a line of the supervisor's own to stderr, without waiting long for a terminal or a file system.
func (c *Capture) AddLine(line string) { c.AddLineTo(c.Stderr, line) }

// AddLineTo is AddLine for either stream.
func (c *Capture) AddLineTo(s *Sink, line string) {
	c.Loop.InBackground(terminalWait, func() { s.writeLine(line) })
}

// Show writes held output to stdout, and returns how many bytes there was no room to hold.
func (c *Capture) Show(h *Held) (dropped int) {
	text, dropped := h.take()
	terminal := c.Stdout
	c.Loop.InBackground(terminalWait, func() {
		_, _ = terminal.write(text, 0) // it fails only once the user has gone
	})
	return dropped
}

// Truncate shortens a spooled file to the size, and reports whether it was longer.
func (c *Capture) Truncate(s *Sink, size int64) bool {
	wasLonger := make(chan bool, 1)
	return c.Loop.InBackground(transfer.Stall, func() { wasLonger <- s.truncate(size) }) && <-wasLonger
}

// CloseSink returns an error only for a file of the owner's. A network file system may report a failed write only now.
func (c *Capture) CloseSink(s *Sink) error {
	if s.spooled || !s.regular {
		s.file.Close()
		return nil
	}
	closed := make(chan error, 1)
	if !c.Loop.InBackground(transfer.Stall, func() { closed <- s.file.Close() }) {
		return ErrNoAnswer
	}
	return <-closed
}

// SyncSink waits until a file of the owner's is on its disk. Other sinks need nothing.
func (c *Capture) SyncSink(s *Sink) error {
	if s.spooled || !s.regular {
		return nil
	}
	synced := make(chan error, 1)
	if !c.Loop.InBackground(transfer.Stall, func() { synced <- s.file.Sync() }) {
		return ErrNoAnswer
	}
	err := <-synced
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) { // some file systems cannot sync
		return nil
	}
	return err
}
