package packed

import (
	"encoding/binary"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// A job's particulars are varints, and texts after their length: its id, these texts and
// times, and its events. The lists are part of the stored format. Any other field of a job,
// a new one too, is in its kind.

func texts(j *job.Job) [5]*string {
	return [...]*string{&j.Name, &j.WorkDir, &j.Stdout.Path, &j.Stderr.Path, &j.Comment}
}

func times(j *job.Job) [8]*time.Time {
	return [...]*time.Time{&j.Created, &j.Queued, &j.Eligible, &j.Modified, &j.Ended, &j.Deferred, &j.Admitted, &j.Preempted}
}

// The index of an id that has none.
const plainJob, wholeArray = -1, -2

// takeParticulars encodes them, and leaves in j only its kind.
func takeParticulars(j *job.Job) []byte {
	index, isElement := j.ID.Index()
	if j.ID.IsArray() {
		index = wholeArray
	} else if !isElement {
		index = plainJob
	}
	out := binary.AppendVarint(binary.AppendVarint(make([]byte, 0, 512), j.ID.Number()), int64(index))
	for _, text := range texts(j) {
		out, *text = appendText(out, *text), ""
	}
	for _, t := range times(j) {
		out, *t = appendTime(out, *t), time.Time{}
	}
	for _, e := range j.Events {
		out = appendText(appendText(appendTime(out, e.Time), string(e.Source)), e.Text)
	}
	j.ID, j.Events = job.ID{}, nil
	return out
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

// readParticulars sets them in j, and reports whether they were complete. The texts share the input's memory.
func readParticulars(particulars string, j *job.Job, events bool) bool {
	r := reader{rest: particulars}
	j.ID = job.NewID(r.number())
	if index := r.number(); index == wholeArray {
		j.ID = j.ID.Array()
	} else if index != plainJob {
		j.ID = j.ID.Element(int(index))
	}
	for _, text := range texts(j) {
		*text = r.text()
	}
	for _, t := range times(j) {
		*t = r.time()
	}
	for j.Events = j.Events[:0]; events && r.rest != ""; {
		j.Events = append(j.Events, job.Event{Time: r.time(), Source: job.Source(r.text()), Text: r.text()})
	}
	return !r.failed
}

type reader struct {
	rest   string
	failed bool
}

func (r *reader) number() int64 {
	n, length := binary.Varint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if length <= 0 {
		*r = reader{failed: true}
		return 0
	}
	r.rest = r.rest[length:]
	return n
}

func (r *reader) text() (text string) {
	length := r.number()
	if length < 0 || length > int64(len(r.rest)) {
		*r = reader{failed: true}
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
