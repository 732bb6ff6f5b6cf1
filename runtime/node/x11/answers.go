package x11

import (
	"encoding/binary"
	"errors"
	"io"
)

// answersOnly reads yamux's frames, and fails at one that begins something: a stream or a ping.
// The session would keep memory for each of those, and the supervisor's is not the user's to spend.
type answersOnly struct {
	io.ReadCloser
	head []byte // what is left of the frame's head
	body int64  // how much is left of its data
}

func (a *answersOnly) Read(p []byte) (int, error) {
	if len(a.head) == 0 && a.body == 0 {
		if err := a.readHead(); err != nil {
			return 0, err
		}
	}
	if len(a.head) > 0 {
		n := copy(p, a.head)
		a.head = a.head[n:]
		return n, nil
	}
	n, err := a.ReadCloser.Read(p[:min(int64(len(p)), a.body)])
	a.body -= int64(n)
	return n, err
}

// readHead reads a version, a type, flags, a stream's id and a length.
func (a *answersOnly) readHead() error {
	const typeData, flagSYN = 0, 1
	head := make([]byte, 12)
	if _, err := io.ReadFull(a.ReadCloser, head); err != nil {
		return err
	}
	if binary.BigEndian.Uint16(head[2:])&flagSYN != 0 {
		return errors.New("the display's end may only answer")
	}
	if head[1] == typeData {
		a.body = int64(binary.BigEndian.Uint32(head[8:]))
	}
	a.head = head
	return nil
}
