// Package frame is what passes between a command's channel and a supervisor's hub: the streams of
// a task or a terminal, over one connection after another.
//
// Bytes are known by their offset in their stream. A sender keeps them until the receiver has taken
// them and sends the rest again on each connection, on which the hub speaks first.
package frame

import (
	"encoding/binary"
	"time"
)

// Kind says what a frame's number and data are. A receiver skips a kind that it does not know.
type Kind byte

// The kinds.
const (
	// The data of a stream, and its offset. Stdin without data is the end of the input.
	Stdin Kind = iota
	Stdout
	Stderr
	// How many bytes of a stream the receiver has taken.
	StdinTaken
	StdoutTaken
	StderrTaken
	// Again asks for the input that has not been taken. Only a supervisor of the first release sends it.
	Again
	// Resize has the terminal's rows in the number's upper 16 bits of 32, and its columns in the lower.
	Resize
	// Exit has the status, and follows once all output is taken. Its data says why a task did not start, or was ended.
	Exit
	// Goodbye answers Exit.
	Goodbye
)

const (
	// HeadSize is the length of a head on the wire.
	HeadSize = 1 + 8 + 4
	// MaxData bounds a frame's data, and the bytes of a stream that are on their way. It is half
	// of what a pipe holds, so that a process can fill one half while the other travels.
	MaxData = 32 << 10

	// Each end sends something every PingEvery, and hangs up after Silence.
	PingEvery = 5 * time.Second
	Silence   = 30 * time.Second
)

// Head is what precedes Size bytes of data.
type Head struct {
	Kind   Kind
	Number uint64
	Size   uint32
}

// AppendTo adds the head as it goes on the wire.
func (h Head) AppendTo(wire []byte) []byte {
	wire = binary.BigEndian.AppendUint64(append(wire, byte(h.Kind)), h.Number)
	return binary.BigEndian.AppendUint32(wire, h.Size)
}

// ParseHead reads what AppendTo wrote.
func ParseHead(wire [HeadSize]byte) Head {
	return Head{Kind(wire[0]), binary.BigEndian.Uint64(wire[1:]), binary.BigEndian.Uint32(wire[9:])}
}

// From is the part of data, which begins at the given offset, that a receiver wants next.
// It is empty if all of it has come before, or if something before it is missing.
func From(wanted, offset uint64, data []byte) []byte {
	if offset > wanted || wanted-offset > uint64(len(data)) {
		return nil
	}
	return data[wanted-offset:]
}
