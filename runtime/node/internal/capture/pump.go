package capture

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// roomWait is less than Flush waits.
const roomWait = 10 * time.Second

// pump is the goroutine that empties a pipe.
type pump struct {
	capture *Capture
	pipe    *Pipe
	tail    []byte
	stopped bool // the rest is discarded
	// fullSince is zero unless the last write found the spool full.
	fullSince time.Time
}

// start takes the owner's rights for a file of the owner's, because root is held to no quota.
func (u *pump) start() {
	to := u.pipe.to
	if to.spooled || !to.regular {
		u.run()
		return
	}
	err := u.capture.Owner.Do(func() error {
		u.run()
		return nil
	})
	if err != nil {
		u.stopped = true
		u.fail(0, err)
		u.run()
	}
}

// run copies until the pipe ends. A read deadline is a request to flush.
func (u *pump) run() {
	p := u.pipe
	for {
		err := u.copy()
		ended := !errors.Is(err, os.ErrDeadlineExceeded)
		if !ended {
			u.copyPending()
		}
		text := bytes.TrimSpace(u.tail)
		lastLine := string(text[bytes.LastIndexByte(text, '\n')+1:])
		u.capture.Loop.Call(func() {
			p.ended = ended
			p.flushed = true
			p.LastLine = lastLine
		})
		if ended {
			return
		}
	}
}

// copy returns the error that ends the reading. Most jobs write little, and never need a large buffer.
func (u *pump) copy() error {
	const pipeSize = 64 << 10
	buffer := make([]byte, 1<<10)
	for {
		if u.splice() {
			continue
		}
		n, err := u.pipe.reader.Read(buffer)
		if err != nil {
			return err
		}
		u.take(buffer[:n])
		if n == len(buffer) && n < pipeSize {
			buffer = make([]byte, 2*n)
		}
	}
}

// splice waits for the script's output, and reports whether some went straight into the spool.
// If not, a read meets the same end, limit or failure, and accounts for it.
func (u *pump) splice() bool {
	p := u.pipe
	if u.stopped || p.Name != runfolder.Script || !p.to.spooled {
		return false
	}
	raw, err := p.reader.SyscallConn()
	if err != nil {
		return false
	}
	moved := 0
	err = raw.Read(func(fd uintptr) bool {
		n, err := p.to.splice(int(fd), p.Limit)
		moved = n
		return !errors.Is(err, unix.EAGAIN)
	})
	if err != nil || moved == 0 {
		return false
	}
	u.fullSince = time.Time{}
	return true
}

func (u *pump) copyPending() {
	reader := u.pipe.reader
	var pending int
	err := control(reader, func(fd int) (err error) {
		pending, err = unix.IoctlGetInt(fd, unix.TIOCINQ)
		return err
	})
	if errors.Join(err, reader.SetReadDeadline(time.Time{})) == nil {
		data := make([]byte, pending)
		n, _ := io.ReadFull(reader, data) // the next read meets the same error
		u.take(data[:n])
	}
}

// take never fails, so that the pipe is emptied whatever becomes of the data.
func (u *pump) take(data []byte) {
	const tailSize = 256
	u.tail = append(u.tail, data[max(0, len(data)-tailSize):]...)
	u.tail = u.tail[max(0, len(u.tail)-tailSize):]
	p := u.pipe
	switch {
	case u.stopped || len(data) == 0:
	case p.Held != nil:
		p.Held.add(data)
	default:
		n, err := u.write(data)
		if err != nil {
			u.stopped = overLimit(err)
			u.fail(len(data)-n, err)
		}
	}
}

// write waits a while for room in a spool that is full, since another job's files may be about to leave it.
// The script waits too, once its pipe is full.
func (u *pump) write(data []byte) (written int, err error) {
	p := u.pipe
	for {
		n, err := p.to.write(data[written:], p.Limit)
		written += n
		if !errors.Is(err, unix.ENOSPC) || !p.to.spooled || p.Name != runfolder.Script {
			u.fullSince = time.Time{}
			return written, err
		}
		if u.fullSince.IsZero() {
			u.fullSince = time.Now()
		}
		if time.Since(u.fullSince) > roomWait {
			return written, err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (u *pump) fail(lost int, err error) {
	p := u.pipe
	u.capture.Loop.Call(func() {
		p.Lost += int64(lost)
		if p.Failure == nil || overLimit(err) {
			p.Failure = err
		}
		u.capture.WriteFailed(p)
	})
}
