package packed

import (
	"encoding/binary"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A list of events is their number, and then each event: its time, the fields that are
// not zero, each after its tag, and a 0. A field's tag is its place in eventCodec.fields.

// eventCodec writes an event to out or, if it is reading, reads one from r.
type eventCodec struct {
	out     []byte
	reading bool
	r       reader // not a pointer, which would move every job's reader to the heap
	tag     int64  // of the field in hand
	next    int64  // the tag that the reader has come to
}

// fields is part of the stored format: add new ones at the end.
func (c *eventCodec) fields(e *job.Event) {
	textField(c, &e.Kind)
	textField(c, &e.Source)
	textField(c, &e.By)
	textField(c, &e.Queue)
	textField(c, &e.Node)
	textField(c, &e.Server)
	textField(c, &e.Slots)
	textField(c, &e.Elements)
	textField(c, &e.Detail)
	textField(c, &e.Dependency)
	textField(c, &e.Exit.Kind)
	numberField(c, &e.Exit.Code)
	numberField(c, &e.Exit.Signal)
	numberField(c, &e.Usage.CPU)
	numberField(c, &e.Usage.Wall)
	numberField(c, &e.Usage.Mem)
	numberField(c, &e.Usage.VMem)
	numberField(c, &e.Holds)
	numberField(c, &e.Limit)
	numberField(c, &e.Duration)
	numberField(c, &e.Number)
	numberField(c, &e.Count)
	numberField(c, &e.Priority)
	numberField(c, &e.Offset)
	numberField(c, &e.Succeeded)
	numberField(c, &e.Failed)
	numberField(c, &e.Cancelled)
	c.flagField(&e.Backfill)
	c.idField(&e.Job)
	c.eventField(&e.Cause)
	numberField(c, &e.Usage.GPU.Busy)
	numberField(c, &e.Usage.GPU.Measured)
	numberField(c, &e.Usage.GPU.Mem)
}

// writes moves to the next field, and writes its tag if it is being written and is set.
func (c *eventCodec) writes(set bool) bool {
	c.tag++
	if c.reading || !set {
		return false
	}
	c.out = binary.AppendVarint(c.out, c.tag)
	return true
}

// reads reports whether the field in hand is the next in the input.
func (c *eventCodec) reads() bool { return c.next == c.tag }

func textField[T ~string](c *eventCodec, field *T) {
	if c.writes(*field != "") {
		c.out = appendText(c.out, string(*field))
	} else if c.reads() {
		*field = T(c.r.text())
		c.next = c.r.number()
	}
}

func numberField[T ~int | ~int64 | ~uint8](c *eventCodec, field *T) {
	if c.writes(*field != 0) {
		c.out = binary.AppendVarint(c.out, int64(*field))
	} else if c.reads() {
		*field = T(c.r.number())
		c.next = c.r.number()
	}
}

func (c *eventCodec) flagField(field *bool) {
	if !c.writes(*field) && c.reads() {
		*field = true
		c.next = c.r.number()
	}
}

func (c *eventCodec) idField(field **job.ID) {
	if c.writes(*field != nil) {
		c.out = appendID(c.out, **field)
	} else if c.reads() {
		*field = new(c.r.id())
		c.next = c.r.number()
	}
}

func (c *eventCodec) eventField(field **job.Event) {
	if c.writes(*field != nil) {
		c.out = appendEvent(c.out, *field)
	} else if c.reads() {
		*field = new(job.Event)
		c.r.event(*field)
		c.next = c.r.number()
	}
}

func appendEvents(out []byte, events []job.Event) []byte {
	out = binary.AppendVarint(out, int64(len(events)))
	for i := range events {
		out = appendEvent(out, &events[i])
	}
	return out
}

func appendEvent(out []byte, e *job.Event) []byte {
	c := eventCodec{out: appendTime(out, e.Time)}
	c.fields(e)
	return binary.AppendVarint(c.out, 0)
}

// events may use the memory of spare.
func (r *reader) events(spare []job.Event) []job.Event {
	n := r.number()
	if n < 0 || n > int64(len(r.rest)) {
		r.fail()
		return nil
	}
	events := slices.Grow(spare[:0], int(n))[:n]
	clear(events)
	for i := range events {
		r.event(&events[i])
	}
	return events
}

func (r *reader) event(e *job.Event) {
	e.Time = r.time()
	c := eventCodec{reading: true, r: *r}
	c.next = c.r.number()
	c.fields(e)
	*r = c.r
	if c.next != 0 {
		r.fail()
	}
}

// format1Events are a time, a source and a sentence each, up to the end.
func (r *reader) format1Events(spare []job.Event) []job.Event {
	events := spare[:0]
	for r.rest != "" {
		events = append(events, job.Event{Time: r.time(), Source: job.Source(r.text()), Text: r.text()})
	}
	legacy.Events(events)
	return events
}
