package state

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Bounds on what a job's record holds of its events.
const (
	maxEvents   = 100
	maxLine     = 4096 // bytes of a text field
	maxElements = 200  // bytes of a list of indices
)

// note adds an event of the server's own to an edited job, and returns it with its time.
func (s *State) note(j *job.Job, e job.Event) job.Event {
	e = s.stamped(e)
	addEvent(j, e)
	return e
}

// stamped is the event as happening now, at the server.
func (s *State) stamped(e job.Event) job.Event {
	e.Time = s.now
	e.Source = cmp.Or(e.Source, job.FromServer)
	e.By = oneLine(e.By)
	return e
}

// noteAndRemark also makes the event the job's only remark.
func (s *State) noteAndRemark(j *job.Job, e job.Event) {
	j.Remarks = []job.Event{s.note(j, e)}
}

// naming is the event with a job of this server in it.
func (s *State) naming(id job.ID, e job.Event) job.Event {
	e.Job, e.Server = &id, s.Name()
	return e
}

// addEvent keeps the beginning and the end of a story that grows too long.
func addEvent(j *job.Job, e job.Event) {
	if len(j.Events) >= maxEvents {
		j.Events = slices.Concat(j.Events[:maxEvents/4], j.Events[maxEvents/4+1:])
	}
	j.Events = withEvent(j.Events, e)
}

// withEvent is a longer copy, since a published record may share the list.
func withEvent(events []job.Event, e job.Event) []job.Event {
	longer := make([]job.Event, len(events), len(events)+1)
	copy(longer, events)
	return append(longer, e)
}

// listOf is empty for nil.
func listOf(e *job.Event) []job.Event {
	if e == nil {
		return nil
	}
	return []job.Event{*e}
}

// addNodeEvents takes a part's events, all of which come again with each report. An event is
// known by its node and time, and by its place among those that the node gave the same time.
func addNodeEvents(j *job.Job, host string, events []job.Event) {
	events = events[:min(len(events), maxEvents)]
	for i, e := range events {
		place := 0
		for _, before := range events[:i] {
			if before.Time.Equal(e.Time) {
				place++
			}
		}
		if countNodeEvents(j, host, e.Time) > place {
			continue
		}
		// Only the fields that a node's events have, so that a node cannot grow the record at will.
		addEvent(j, job.Event{
			Time: e.Time, Source: job.FromMom, Node: host, Kind: job.EventKind(oneLine(string(e.Kind))),
			Detail: oneLine(e.Detail), Number: e.Number, Count: e.Count, Duration: e.Duration,
		})
	}
}

func countNodeEvents(j *job.Job, host string, at time.Time) (n int) {
	for i := range j.Events {
		// The events that format 1 stored name no node.
		if e := &j.Events[i]; e.Source == job.FromMom && e.Time.Equal(at) && (e.Node == host || e.Node == "") {
			n++
		}
	}
	return n
}

// someElements is the beginning of a set that may have thousands of ranges.
func someElements(indices idset.Set) string {
	text := indices.String()
	return strings.Clone(text[:min(len(text), maxElements)])
}

// oneLine makes text from a user or a node safe to print among other lines.
func oneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text[:min(len(text), maxLine)])
}
