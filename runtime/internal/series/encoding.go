package series

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"
)

// A series is sent and stored as varints: its format, its length in milliseconds, and then a column for each
// field of each level. A column has the differences from point to point, and after a zero, how many more zeros follow.
const format = 1

const columns = 3 * quantities

// MaxSize is more than any encoded series takes.
const MaxSize = (2 + columns*MaxPoints) * binary.MaxVarintLen64

var errDamaged = errors.New("the series is damaged")

func (p *Point) column(n int) *int64 {
	l := p.levels()[n/3]
	return [...]*int64{&l.Nodes, &l.Mean, &l.Peak}[n%3]
}

// Encode is the compact form, a few hundred bytes.
func (s Series) Encode() []byte {
	out := binary.AppendVarint(make([]byte, 0, 1024), format)
	out = binary.AppendVarint(out, s.Length.Milliseconds())
	for c := range columns {
		var last int64
		for i := 0; i < len(s.Points); {
			value := *s.Points[i].column(c)
			out = binary.AppendVarint(out, value-last)
			i++
			if value == last {
				first := i
				for i < len(s.Points) && *s.Points[i].column(c) == value {
					i++
				}
				out = binary.AppendVarint(out, int64(i-first))
			}
			last = value
		}
	}
	return bytes.Clone(out)
}

// Decode reads what Encode wrote. No bytes are an empty series.
func Decode(data []byte) (Series, error) {
	if len(data) == 0 {
		return Series{}, nil
	}
	r := reader{rest: data}
	version := r.number()
	milliseconds := r.number()
	if version != format || milliseconds < 0 || milliseconds > maxLength.Milliseconds() {
		return Series{}, errDamaged
	}
	s := Series{Length: time.Duration(milliseconds) * time.Millisecond}
	s.Points = make([]Point, pointsFor(s.Length))
	for c := range columns {
		r.column(s.Points, c)
	}
	if r.damaged || len(r.rest) > 0 {
		return Series{}, errDamaged
	}
	return s, nil
}

type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) number() int64 {
	n, length := binary.Varint(r.rest)
	if length <= 0 {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[length:]
	return n
}

func (r *reader) column(points []Point, c int) {
	// maxValue leaves room to add up any number of nodes.
	const maxValue = 1 << 48
	var value, repeats int64
	for i := range points {
		if repeats > 0 {
			repeats--
		} else {
			difference := r.number()
			if difference == 0 {
				repeats = r.number()
			}
			value += difference
		}
		r.damaged = r.damaged || value < 0 || value > maxValue || repeats < 0
		*points[i].column(c) = value
	}
	r.damaged = r.damaged || repeats > 0
}
