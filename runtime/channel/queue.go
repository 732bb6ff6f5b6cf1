package channel

import (
	"encoding/binary"
	"slices"
)

const headSize = 1 + 8 + 4 // kind, number, length

// queue is consecutive frames as they go on the wire. Its one buffer is used over and over,
// because the garbage of a task's output would otherwise treble the size of its supervisor.
type queue struct {
	wire       []byte
	first, end uint64 // the numbers of the first frame and of the next to be added
}

func (q *queue) frames() uint64 { return q.end - q.first }

func (q *queue) add(f Frame) {
	q.wire = encode(q.wire, q.end, f)
	q.end++
}

// find gives the frame of that number, and where in the buffer it ends.
func (q *queue) find(number uint64) (f Frame, end int) {
	for range number - q.first + 1 {
		kind, _, size := decodeHead(q.wire[end:])
		end += headSize + int(size)
		f = Frame{kind, q.wire[end-int(size) : end]}
	}
	return f, end
}

// dropBefore ignores a number that the queue has passed or not reached.
func (q *queue) dropBefore(number uint64) {
	if q.first < number && number <= q.end {
		_, end := q.find(number - 1)
		q.wire, q.first = slices.Delete(q.wire, 0, end), number
	}
}

func encode(to []byte, number uint64, f Frame) []byte {
	to = binary.BigEndian.AppendUint64(append(to, byte(f.Kind)), number)
	return append(binary.BigEndian.AppendUint32(to, uint32(len(f.Data))), f.Data...)
}

func decodeHead(head []byte) (kind Kind, number uint64, size uint32) {
	return Kind(head[0]), binary.BigEndian.Uint64(head[1:]), binary.BigEndian.Uint32(head[9:])
}
