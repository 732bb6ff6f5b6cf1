package supervisor

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pump is the goroutine that empties a pipe.
type pump struct {
	attempt *attempt
	pipe    *pipe
	tail    []byte
	stopped bool // the rest is discarded
}

// start takes the owner's rights for a file of the owner's, because root is held to no quota.
func (u *pump) start() {
	to := u.pipe.to
	if to.spooled || !to.regular {
		u.run()
		return
	}
	err := u.attempt.User.Do(func() error {
		u.run()
		return nil
	})
	if err != nil {
		u.stopped = true
		u.attempt.call(func() { u.attempt.writeFailed(u.pipe, 0, err) })
		u.run()
	}
}

// run copies until the pipe ends. A read deadline is a request to flush.
func (u *pump) run() {
	p := u.pipe
	for {
		_, err := io.Copy(u, p.reader)
		ended := !errors.Is(err, os.ErrDeadlineExceeded)
		if !ended {
			u.copyPending()
		}
		text := bytes.TrimSpace(u.tail)
		lastLine := string(text[bytes.LastIndexByte(text, '\n')+1:])
		u.attempt.call(func() {
			p.ended = ended
			p.flushed = true
			p.lastLine = lastLine
		})
		if ended {
			return
		}
	}
}

func (u *pump) copyPending() {
	reader := u.pipe.reader
	var pending int
	err := control(reader, func(fd int) (err error) {
		pending, err = unix.IoctlGetInt(fd, unix.TIOCINQ)
		return err
	})
	if errors.Join(err, reader.SetReadDeadline(time.Time{})) == nil {
		_, _ = io.CopyN(u, reader, int64(pending)) // the next read meets the same error
	}
}

// Write never fails, so that the pipe is emptied whatever becomes of the data.
func (u *pump) Write(data []byte) (int, error) {
	const tailSize = 256
	u.tail = append(u.tail, data[max(0, len(data)-tailSize):]...)
	u.tail = u.tail[max(0, len(u.tail)-tailSize):]
	p := u.pipe
	switch {
	case u.stopped:
	case p.held != nil:
		p.held.add(data)
	default:
		n, err := p.to.write(data, p.limit)
		if err != nil {
			u.stopped = errors.Is(err, errFileLimit) || errors.As(err, new(*floodError))
			u.attempt.call(func() { u.attempt.writeFailed(p, len(data)-n, err) })
		}
	}
	return len(data), nil
}
