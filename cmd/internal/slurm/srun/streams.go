package srun

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/steps"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

// inputPiece is what fits a channel at once, as text.
const inputPiece = 22 << 10

// output is where the tasks' streams go that come to srun. Any goroutine may use it.
type output struct {
	mu             sync.Mutex
	stdout, stderr *os.File
	// failed gets the first error.
	failed chan error
}

func (o *output) write(r step.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	file, data := o.stdout, r.Stdout
	if data == nil {
		file, data = o.stderr, r.Stderr
	}
	if _, err := file.Write(data); err != nil && len(o.failed) == 0 {
		o.failed <- err
	}
}

func (o *output) open(p *plan) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !p.Append {
		flags |= os.O_TRUNC
	}
	var err error
	if o.stdout, err = p.openOwn(p.stdout, flags, os.Stdout); err != nil {
		return fmt.Errorf("%s: %w", "Could not open stdout file", err)
	}
	if o.stderr, err = p.openOwn(p.stderr, flags, os.Stderr); err != nil {
		return fmt.Errorf("%s: %w", "Could not open stderr file", err)
	}
	stdout, stdoutErr := o.stdout.Stat()
	stderr, stderrErr := o.stderr.Stat()
	p.oneFile = stdoutErr == nil && stderrErr == nil && os.SameFile(stdout, stderr)
	return nil
}

// openOwn opens a route's file, if that is for srun to do.
func (p *plan) openOwn(route steps.Route, flags int, otherwise *os.File) (*os.File, error) {
	if route.File == "" || route.OnNodes {
		return otherwise, nil
	}
	return os.OpenFile(p.path(route.File, 0), flags, 0o666)
}

// readInput sends what the file has in pieces, and closes the channel at its end.
func readInput(file *os.File, pieces chan<- []byte) {
	defer close(pieces)
	for {
		awaitForeground(file)
		piece := make([]byte, inputPiece)
		n, err := file.Read(piece)
		if n > 0 {
			pieces <- piece[:n]
		}
		if err != nil {
			return // input that cannot be read has ended too
		}
	}
}

// awaitForeground keeps an srun in the background from reading its terminal, which would stop it.
func awaitForeground(file *os.File) {
	for {
		owner, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
		own, _ := unix.Getpgid(0) // it cannot fail for the caller
		if err != nil || owner == own {
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func terminalSize() *step.Size {
	columns, rows, err := term.GetSize(int(os.Stdin.Fd()))
	if err != nil {
		return nil
	}
	return &step.Size{Rows: uint16(rows), Columns: uint16(columns)}
}

// useTerminal joins the first task to srun's terminal, and returns how to put that back as it was.
func (r *run) useTerminal() (restore func()) {
	p, fd := r.plan, int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		r.errorf("Not using a pseudo-terminal, disregarding --pty option")
		return func() {}
	}
	p.terminal = terminalSize()
	first := steps.Route{Only: new(0)}
	p.stdin, p.stdout, p.stderr = first, first, first
	return sync.OnceFunc(func() { _ = term.Restore(fd, before) }) // the terminal may have gone
}
