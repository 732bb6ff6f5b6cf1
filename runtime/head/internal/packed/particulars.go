package packed

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A job's particulars are varints, and texts after their length: the mark of format 2, its id, these texts
// and times, the sizes of its two lists of resources, its remarks and its events. A text that begins the one before
// it is only its length, below zero, and a time that repeats the one before it is only a mark.
// The lists are part of the stored format. Any other field of a job,
// a new one too, is in its kind.
//
// Format 1 has no mark, sizes or remarks, its texts in another order with a comment after them, and events of its own form.

// format2 is negative, so that it is no job's number.
const format2 = -2

func texts(j *job.Job) [4]*string {
	return [...]*string{&j.Name, &j.Stderr.Path, &j.Stdout.Path, &j.WorkDir}
}

func format1Texts(j *job.Job) [4]*string {
	return [...]*string{&j.Name, &j.WorkDir, &j.Stdout.Path, &j.Stderr.Path}
}

func times(j *job.Job) [8]*time.Time {
	return [...]*time.Time{&j.Created, &j.Queued, &j.Eligible, &j.Modified, &j.Ended, &j.Deferred, &j.Admitted, &j.Preempted}
}

// takeParticulars encodes them, and leaves in j only its kind.
func takeParticulars(j *job.Job) []byte {
	out := binary.AppendVarint(make([]byte, 0, 512), format2)
	out = appendID(out, j.ID)
	var lastText string
	for _, text := range texts(j) {
		if strings.HasPrefix(lastText, *text) {
			out = binary.AppendVarint(out, int64(-len(*text)))
		} else {
			out = appendText(out, *text)
		}
		lastText = *text
		*text = ""
	}
	var lastTime time.Time
	for _, t := range times(j) {
		if t.Equal(lastTime) {
			out = binary.AppendVarint(out, sameTime)
		} else {
			out = appendTime(out, *t)
		}
		lastTime = *t
		*t = time.Time{}
	}
	out = takeSizes(out, &j.Resources)
	out = takeSizes(out, &j.Asked)
	out = appendEvents(out, j.Remarks)
	out = appendEvents(out, j.Events)
	j.ID, j.Remarks, j.Events = job.ID{}, nil, nil
	return out
}

// readParticulars sets them in j, and reports whether they were complete. The texts share the input's memory.
func readParticulars(particulars string, j *job.Job, events bool) bool {
	r := reader{rest: particulars}
	if r.number() != format2 {
		return readFormat1(particulars, j, events)
	}
	j.ID = r.id()
	var lastText string
	for _, text := range texts(j) {
		lastText = r.textAfter(lastText)
		*text = lastText
	}
	var lastTime time.Time
	for _, t := range times(j) {
		lastTime = r.timeAfter(lastTime)
		*t = lastTime
	}
	r.sizes(&j.Resources)
	r.sizes(&j.Asked)
	j.Remarks = r.events(nil)
	if events {
		j.Events = r.events(j.Events)
	}
	return !r.failed
}

func readFormat1(particulars string, j *job.Job, events bool) bool {
	r := reader{rest: particulars}
	j.ID = r.id()
	for _, text := range format1Texts(j) {
		*text = r.text()
	}
	j.Remarks = legacy.Remarks(r.text())
	for _, t := range times(j) {
		*t = r.time()
	}
	if events {
		j.Events = r.format1Events(j.Events)
	}
	return !r.failed
}

// The index of an id that has none.
const plainJob, wholeArray = -1, -2

func appendID(out []byte, id job.ID) []byte {
	index, isElement := id.Index()
	if id.IsArray() {
		index = wholeArray
	} else if !isElement {
		index = plainJob
	}
	return binary.AppendVarint(binary.AppendVarint(out, id.Number()), int64(index))
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendVarint(out, int64(len(text))), text...)
}

// What may stand in place of a time.
const zeroTime, sameTime = -1, -2

// appendTime writes the nanoseconds and the seconds.
func appendTime(out []byte, t time.Time) []byte {
	if t.IsZero() {
		return binary.AppendVarint(out, zeroTime)
	}
	return binary.AppendVarint(binary.AppendVarint(out, int64(t.Nanosecond())), t.Unix())
}

type reader struct {
	rest   string
	failed bool
}

func (r *reader) fail() { *r = reader{failed: true} }

func (r *reader) id() job.ID {
	id := job.NewID(r.number())
	switch index := r.number(); index {
	case plainJob:
		return id
	case wholeArray:
		return id.Array()
	default:
		return id.Element(int(index))
	}
}

func (r *reader) number() int64 {
	if r.rest != "" && r.rest[0] < 0x80 { // most take one byte
		n := int64(r.rest[0])
		r.rest = r.rest[1:]
		return n>>1 ^ -(n & 1)
	}
	n, length := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if length <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[length:]
	return n
}

func (r *reader) text() string { return r.textAfter("") }

func (r *reader) textAfter(last string) (text string) {
	length := r.number()
	if length < -int64(len(last)) || length > int64(len(r.rest)) {
		r.fail()
		return ""
	}
	if length <= 0 {
		return last[:-length]
	}
	text, r.rest = r.rest[:length], r.rest[length:]
	return text
}

func (r *reader) time() time.Time { return r.timeAfter(time.Time{}) }

func (r *reader) timeAfter(last time.Time) time.Time {
	switch nanoseconds := r.number(); {
	case nanoseconds == sameTime:
		return last
	case nanoseconds < 0:
		return time.Time{}
	default:
		return time.Unix(r.number(), nanoseconds)
	}
}
