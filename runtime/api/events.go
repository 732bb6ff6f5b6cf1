package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// MaxEventFilters is the most ids, owners and queues that an EventQuery may name in all.
const MaxEventFilters = 1000

// EventQuery selects events. An event must match one entry of each list that is not empty.
type EventQuery struct {
	// IDs are as typed. An array's includes its elements.
	IDs    []string
	Owners []string
	Queues []string
	// After is the Cursor of the last event that was handled. Without it the stream begins now.
	After string
}

// EventKind is what an Event tells. Later releases may add kinds.
type EventKind string

// Kinds about the stream. They name no job.
const (
	// EventReady begins a stream that resumes none. Every change that a listing made now lacks will follow.
	EventReady EventKind = "ready"
	// EventMissed says that events were lost: list the jobs again. The stream goes on as after EventReady.
	EventMissed EventKind = "missed"
)

// Kinds about a job, an array or an element.
const (
	EventSubmitted EventKind = "submitted"
	EventHeld      EventKind = "held"
	EventReleased  EventKind = "released" // from some of its holds, or all
	EventMoved     EventKind = "moved"
	EventStarted   EventKind = "started"
	EventSuspended EventKind = "suspended"
	EventResumed   EventKind = "resumed"
	EventExiting   EventKind = "exiting"
	EventRequeued  EventKind = "requeued"
	EventEnded     EventKind = "ended"
	EventDeleted   EventKind = "deleted" // in place of EventEnded
	EventChanged   EventKind = "changed" // any other change of its State
)

// Kinds about an array's elements that have never started or been altered. Indices names them.
const (
	EventElementsHeld     EventKind = "elementsHeld"
	EventElementsReleased EventKind = "elementsReleased"
	EventElementsDeleted  EventKind = "elementsDeleted"
)

// Event is a committed change of a job, or a word about the stream.
type Event struct {
	Kind EventKind `json:"kind"`
	// Cursor is the place in the stream after this event. It travels as the event's id.
	Cursor string    `json:"-"`
	Time   time.Time `json:"time"`

	ID     *job.ID `json:"id,omitempty"`
	Server string  `json:"server,omitempty"`
	Name   string  `json:"name,omitempty"`
	Owner  string  `json:"owner,omitempty"`
	Queue  string  `json:"queue,omitempty"`
	// FromQueue is the one that a moved job has left.
	FromQueue string `json:"fromQueue,omitempty"`
	// State and Holds are those of ID after the change. The state of an ended or deleted job is C.
	State   job.State `json:"state,omitempty"`
	Holds   job.Holds `json:"holds,omitempty"`
	Attempt int       `json:"attempt,omitempty"`
	// Indices has all the elements of a submitted array, or those that the event is about.
	Indices idset.Set `json:"indices,omitzero"`
	// Exit is how an ended, deleted or requeued job's run ended, if it ran. ExitStatus is that as qstat shows it.
	Exit       *job.Exit `json:"exit,omitempty"`
	ExitStatus *int      `json:"exitStatus,omitempty"`
}

const (
	// maxEventLine allows for the indices of the most scattered array.
	maxEventLine = 16 << 20
	// reconnectPause keeps a client from spinning on a stream that ends at once.
	reconnectPause = 100 * time.Millisecond
)

// Events visits the events of the jobs that the caller may see, in order. If the stream breaks, it resumes
// where it was. It returns when ctx ends, visit fails, the server refuses, or it stays away beyond Patience.
func (c *Client) Events(ctx context.Context, q EventQuery, visit func(Event) error) error {
	for {
		query := url.Values{"id": q.IDs, "owner": q.Owners, "queue": q.Queues}
		if q.After != "" {
			query.Set("after", q.After)
		}
		stream, err := Open[None](ctx, c, "GET", "/v1/events?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		if err := readEvents(ctx, stream, &q.After, visit); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reconnectPause):
		}
	}
}

// readEvents returns nil when the stream breaks. It advances the cursor only past whole events.
func readEvents(ctx context.Context, s *Stream, cursor *string, visit func(Event) error) error {
	defer s.Close()
	defer context.AfterFunc(ctx, func() { s.Close() })()
	lines := bufio.NewScanner(patientReader{s})
	lines.Buffer(nil, maxEventLine)
	id := *cursor
	var data []byte
	for lines.Scan() && ctx.Err() == nil {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(": "))
		switch string(field) {
		case "id":
			id = string(value)
		case "data":
			data = append(data, value...)
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		*cursor = id
		if len(data) == 0 { // a heartbeat
			continue
		}
		e := Event{Cursor: id}
		if err := json.Unmarshal(data, &e); err != nil {
			return fmt.Errorf("event %s: %w", id, err)
		}
		data = data[:0]
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}
