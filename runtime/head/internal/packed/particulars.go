package packed

import (
	"encoding/binary"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A job's particulars are varints, and texts after their length: the mark of format 2, its id, these texts
// and times, its remarks and its events. The lists are part of the stored format. Any other field of a job,
// a new one too, is in its kind.
//
// Format 1 has no mark and no remarks, a comment after the texts, and events of its own form.

// format2 is negative, so that it is no job's number.
const format2 = -2

func texts(j *job.Job) [4]*string {
	return [...]*string{&j.Name, &j.WorkDir, &j.Stdout.Path, &j.Stderr.Path}
}

func times(j *job.Job) [8]*time.Time {
	return [...]*time.Time{&j.Created, &j.Queued, &j.Eligible, &j.Modified, &j.Ended, &j.Deferred, &j.Admitted, &j.Preempted}
}

// takeParticulars encodes them, and leaves in j only its kind.
func takeParticulars(j *job.Job) []byte {
	out := binary.AppendVarint(make([]byte, 0, 512), format2)
	out = appendID(out, j.ID)
	for _, text := range texts(j) {
		out = appendText(out, *text)
		*text = ""
	}
	for _, t := range times(j) {
		out = appendTime(out, *t)
		*t = time.Time{}
	}
	out = appendEvents(out, j.Remarks)
	out = appendEvents(out, j.Events)
	j.ID, j.Remarks, j.Events = job.ID{}, nil, nil
	return out
}

// readParticulars sets them in j, and reports whether they were complete. The texts share the input's memory.
func readParticulars(particulars string, j *job.Job, events bool) bool {
	r := reader{rest: particulars}
	isFormat1 := r.number() != format2
	if isFormat1 {
		r.rest = particulars
	}
	j.ID = r.id()
	for _, text := range texts(j) {
		*text = r.text()
	}
	if isFormat1 {
		j.Remarks = legacy.Remarks(r.text())
	}
	for _, t := range times(j) {
		*t = r.time()
	}
	if !isFormat1 {
		j.Remarks = r.events(nil)
	}
	if events && isFormat1 {
		j.Events = r.format1Events(j.Events)
	} else if events {
		j.Events = r.events(j.Events)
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

// appendTime writes the nanoseconds and the seconds, or -1 for the zero time.
func appendTime(out []byte, t time.Time) []byte {
	if t.IsZero() {
		return binary.AppendVarint(out, -1)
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
	n, length := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if length <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[length:]
	return n
}

func (r *reader) text() (text string) {
	length := r.number()
	if length < 0 || length > int64(len(r.rest)) {
		r.fail()
		return ""
	}
	text, r.rest = r.rest[:length], r.rest[length:]
	return text
}

func (r *reader) time() time.Time {
	nanoseconds := r.number()
	if nanoseconds < 0 {
		return time.Time{}
	}
	return time.Unix(r.number(), nanoseconds)
}
