package stepper

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/process"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// A pump begins with the smaller buffer, since most tasks write little. A line longer than the larger is passed on in pieces.
const (
	firstBuffer = 1 << 10
	maxLine     = 64 << 10
)

// mostLost is how much of a file's output may be lost before the tasks' writes fail too.
const mostLost = 1 << 20

// maxQueued is in pieces of input, of up to 22 KiB.
const maxQueued = 512

// streams joins the tasks' standard files to the caller, or to files on this node.
type streams struct {
	caller      *step.Sender[step.Report]
	whole, keep bool
	// files are those for output, so that one which several streams name is emptied once.
	files map[string]*os.File
	// writers is how many tasks name each of them.
	writers map[string]int
	// fileEnds has the pipe to each file that is not written by lines. Streams share it, as they would the file.
	fileEnds map[string]*os.File
	inputs   []*os.File
	// queues has one for each input, once there is something to read.
	queues []chan []byte
	// terminal is nil unless a task has one.
	terminal *os.File
	// pumps carry output to the caller, and filePumps to files.
	pumps, filePumps *sync.WaitGroup
	lostOutput       atomic.Bool
}

func (s *streams) trouble(format string, args ...any) {
	s.caller.Send(step.Report{Trouble: fmt.Sprintf(format, args...)})
}

// connect returns files for the caller to close, even with an error.
func (s *streams) connect(task step.Task) (files process.Streams, err error) {
	if task.Terminal != nil {
		return s.openTerminal(*task.Terminal)
	}
	if files.Stdin, err = s.input(task.Stdin); err != nil {
		return files, err
	}
	if files.Stdout, err = s.output(task.Stdout, task.Label, s.sendStdout); err != nil {
		return files, err
	}
	if task.Joined {
		files.Stderr = files.Stdout
		return files, nil
	}
	files.Stderr, err = s.output(task.Stderr, task.Label, s.sendStderr)
	return files, err
}

func (s *streams) sendStdout(data []byte) { s.caller.Send(step.Report{Stdout: data}) }
func (s *streams) sendStderr(data []byte) { s.caller.Send(step.Report{Stderr: data}) }

func (s *streams) openTerminal(size step.Size) (process.Streams, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return process.Streams{}, fmt.Errorf("open a terminal: %w", err)
	}
	s.terminal = master
	s.inputs = append(s.inputs, master)
	s.resize(size)
	s.pumps.Go(func() { pump(master, "", false, s.sendStdout) })
	return process.Streams{Stdin: slave, Stdout: slave, Stderr: slave, Terminal: true}, nil
}

func (s *streams) resize(size step.Size) {
	if s.terminal != nil {
		_ = pty.Setsize(s.terminal, &pty.Winsize{Rows: size.Rows, Cols: size.Columns}) // its task may have ended
	}
}

func (s *streams) input(from step.Stream) (*os.File, error) {
	if from.Path != nil {
		return os.Open(string(from.Path))
	}
	r, w, err := os.Pipe()
	if err == nil {
		s.inputs = append(s.inputs, w)
	}
	return r, err
}

// feed returns at once. The tasks share the queued pieces, so one that does not read holds up
// the others only when it is maxQueued behind.
func (s *streams) feed(data []byte) {
	for _, w := range s.inputs[len(s.queues):] {
		queue := make(chan []byte, maxQueued)
		s.queues = append(s.queues, queue)
		go func() {
			for piece := range queue {
				_, _ = w.Write(piece) // a task need not read its input
			}
			s.closeInput(w)
		}()
	}
	queues := s.queues
	go func() {
		for _, queue := range queues {
			queue <- data
		}
		s.caller.Send(step.Report{InputTaken: true})
	}()
}

func (s *streams) endInput() {
	for _, queue := range s.queues {
		close(queue)
	}
	for _, w := range s.inputs[len(s.queues):] {
		s.closeInput(w)
	}
	s.inputs, s.queues = nil, nil
}

// closeInput leaves a terminal open, since it carries the output too.
func (s *streams) closeInput(w *os.File) {
	if w != s.terminal {
		w.Close()
	}
}

func (s *streams) output(to step.Stream, label string, send func([]byte)) (*os.File, error) {
	if to.Path != nil {
		return s.outputToFile(string(to.Path), label)
	}
	r, w, err := os.Pipe()
	if err == nil {
		s.pumps.Go(func() {
			defer r.Close()
			pump(r, label, s.whole, send)
		})
	}
	return w, err
}

// outputToFile returns a pipe. Given the file itself, a task that opened
// /dev/stderr would empty it, and nobody would hear of a write that fails.
func (s *streams) outputToFile(path, label string) (*os.File, error) {
	if path == os.DevNull {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	if label != "" || s.byLines(path) {
		return s.pipeToFile(path, label)
	}
	if s.fileEnds[path] == nil {
		end, err := s.pipeToFile(path, "")
		if err != nil {
			return nil, err
		}
		s.fileEnds[path] = end
	}
	fd, err := unix.FcntlInt(s.fileEnds[path].Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// byLines is true of a file that gets only whole lines, since in one pipe the long writes of several tasks would mix.
func (s *streams) byLines(path string) bool { return s.whole && s.writers[path] > 1 }

func countWriters(tasks []step.Task) map[string]int {
	writers := map[string]int{}
	for _, task := range tasks {
		writers[string(task.Stdout.Path)]++
		if !bytes.Equal(task.Stderr.Path, task.Stdout.Path) {
			writers[string(task.Stderr.Path)]++
		}
	}
	return writers
}

func (s *streams) pipeToFile(path, label string) (*os.File, error) {
	file, err := s.create(path)
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.filePumps.Go(func() {
		defer r.Close()
		lost := 0
		pump(r, label, s.byLines(path), func(data []byte) {
			n, err := file.Write(data)
			if err != nil && !s.lostOutput.Swap(true) {
				s.trouble("%v", err)
			}
			lost += len(data) - n
			if lost > mostLost {
				r.Close()
			}
		})
	})
	return w, nil
}

// closeFileEnds leaves the pipes to the tasks, once all have started.
func (s *streams) closeFileEnds() {
	for _, end := range s.fileEnds {
		end.Close()
	}
}

// awaitFiles gives what killed tasks have written time to reach the files, which may hang.
func (s *streams) awaitFiles() {
	written := make(chan struct{})
	go func() {
		s.filePumps.Wait()
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(outputWait):
	}
}

func (s *streams) create(path string) (*os.File, error) {
	if file := s.files[path]; file != nil {
		return file, nil
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !s.keep {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err == nil {
		s.files[path] = file
	}
	return file, err
}

// pump passes on what r has. With whole, or a label, it holds back the beginning of a line until its end.
func pump(r io.Reader, label string, whole bool, send func([]byte)) {
	buffer := make([]byte, 0, firstBuffer)
	for ended := false; !ended; {
		n, err := r.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		ended = err != nil
		full := len(buffer) == cap(buffer)
		ready := len(buffer)
		if (whole || label != "") && !ended {
			ready = bytes.LastIndexByte(buffer, '\n') + 1
		}
		if ready == 0 && len(buffer) >= maxLine {
			ready = len(buffer)
		}
		if ready > 0 {
			send(labelled(buffer[:ready], label))
		}
		rest := buffer[ready:]
		if full && cap(buffer) < maxLine {
			buffer = make([]byte, 0, 4*cap(buffer))
		}
		buffer = append(buffer[:0], rest...)
	}
}

// labelled also ends the last line, so that the next label begins one.
func labelled(text []byte, label string) []byte {
	if label == "" {
		return text
	}
	var out []byte
	for line := range bytes.Lines(text) {
		out = append(append(out, label...), line...)
	}
	if !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, '\n')
	}
	return out
}
