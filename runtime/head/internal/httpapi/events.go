package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/feed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	eventsType = "text/event-stream"
	// userStreams is how many streams of events one user may have open.
	userStreams = 32
	// heartbeatEvery is less than proxies let a connection be silent.
	heartbeatEvery = 15 * time.Second
	// stalledAfter is how long a reader may take over one write before it is hung up on.
	stalledAfter = time.Minute
	// eventsPause lets events gather, so that a busy server does not wake every reader with every commit.
	eventsPause = 20 * time.Millisecond
)

// Events is the stream of jobs' changes.
type Events struct {
	Loop *loop.Loop
	Feed *feed.Feed

	streams throttle.Connections
}

func (h *Events) addTo(mux *router) {
	op := reads("GET /v1/events", "Follow the changes of jobs, as server-sent events",
		repeated("id", "Only this job, array or element"),
		repeated("owner", "Only this user's jobs"),
		repeated("queue", "Only the jobs of this queue"),
		param("after", "Resume after the event with this id. The header Last-Event-ID takes precedence"))
	rawRoute(mux, answers[api.Event](eventsType, op), h.stream)
}

func (h *Events) stream(w http.ResponseWriter, r request, _ *api.None) error {
	filter, after, err := parseEventQuery(r)
	if err != nil {
		return err
	}
	r.view = nil // the stream may last for months
	release, allowed := h.streams.Add(r.caller.Name, userStreams)
	if !allowed {
		return api.Errorf(api.Busy, "%s already has %d streams of events open", r.caller.Name, userStreams)
	}
	defer release()
	defer h.Feed.Join()()
	// Every batch after this one reports its changes.
	if err := h.Loop.Do(func(*state.State) error { return nil }); err != nil {
		return err
	}

	w.Header().Set("Content-Type", eventsType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	s := &eventStream{Events: h, w: w, r: r.Request, filter: filter, cursor: feed.ParseCursor(after)}
	if after == "" {
		s.cursor = h.Feed.End()
		s.add(s.cursor, api.Event{Kind: api.EventReady, Time: time.Now()})
	}
	s.follow()
	return nil
}

func parseEventQuery(r request) (filter feed.Filter, after string, err error) {
	values := r.URL.Query()
	filter.Owners = values["owner"]
	filter.Queues = values["queue"]
	if len(values["id"])+len(filter.Owners)+len(filter.Queues) > api.MaxEventFilters {
		return filter, "", api.Errorf(api.InvalidRequest, "a stream names at most %d jobs, owners and queues", api.MaxEventFilters)
	}
	if slices.Contains(filter.Owners, "") {
		return filter, "", api.Errorf(api.InvalidRequest, "an owner's name is empty")
	}
	for _, name := range filter.Queues {
		if _, known := r.view.Settings.Spec.Queues[name]; !known {
			return filter, "", api.Errorf(api.UnknownQueue, "there is no queue %.80q", name)
		}
	}
	for _, text := range values["id"] {
		id, err := r.view.ParseID(text)
		if err != nil {
			return filter, "", err
		}
		filter.AddID(id)
	}
	return filter, cmp.Or(r.Header.Get("Last-Event-ID"), values.Get("after")), nil
}

// eventStream is one reader's.
type eventStream struct {
	*Events
	w      http.ResponseWriter
	r      *http.Request
	filter feed.Filter
	cursor feed.Cursor
	unsent []byte
}

// follow returns when the reader has gone or stalled, or may no longer call. If it connects again, it is told why.
func (s *eventStream) follow() {
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for due := true; s.r.Context().Err() == nil; {
		grown, err := s.addPage()
		if err != nil {
			return
		}
		if due && len(s.unsent) == 0 {
			// With the id, a reader whose jobs are quiet can still resume.
			s.unsent = fmt.Appendf(nil, ": heartbeat\nid: %s\n\n", s.cursor)
		}
		if s.send() != nil {
			return
		}
		due = false
		if grown == nil {
			continue
		}
		select {
		case <-grown:
			time.Sleep(eventsPause)
		case <-heartbeat.C:
			due = true
		case <-s.r.Context().Done():
		}
	}
}

// addPage adds the next events, by the rights that the caller has now. grown is nil if more wait.
func (s *eventStream) addPage() (grown <-chan struct{}, err error) {
	page := s.Feed.Read(s.cursor)
	// After the read, so that the rights are no older than the events.
	caller, err := s.r.Context().Value(callKey{}).(origin).identify()
	if err != nil {
		return nil, err
	}
	view := s.Loop.View()
	s.cursor = page.Next
	if page.Missed {
		s.add(page.Next, api.Event{Kind: api.EventMissed, Time: time.Now()})
	}
	subject := new(job.Job)
	for _, e := range page.Entries {
		subject.Owner = e.Owner
		subject.Account = e.Account
		if s.filter.Matches(&e.Event) && query.Sees(view, caller, subject) {
			event := e.Event
			event.Server = view.Name()
			s.add(e.After, event)
		}
	}
	return page.Grown, nil
}

// add gives the event no name, so that an EventSource's onmessage has every kind. JSON keeps a user's text on one line.
func (s *eventStream) add(id feed.Cursor, e api.Event) {
	data, _ := json.Marshal(e) // plain values cannot fail
	s.unsent = fmt.Appendf(s.unsent, "id: %s\ndata: %s\n\n", id, data)
}

func (s *eventStream) send() error {
	if len(s.unsent) == 0 {
		return nil
	}
	connection := http.NewResponseController(s.w)
	// It is longer than a heartbeat, so it never ends a quiet stream.
	_ = connection.SetWriteDeadline(time.Now().Add(stalledAfter)) // fails only if closed, as does the write
	_, err := s.w.Write(s.unsent)
	s.unsent = nil
	return cmp.Or(err, connection.Flush())
}
