package api

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/url"
	"time"
)

// Listing is jobs in the order of their ids.
type Listing[T Job | JobRow | JobBrief] struct {
	Server string    `json:"server"`
	Now    time.Time `json:"now"`
	Jobs   []T       `json:"jobs"`
}

// WriteListing writes the JSON of a Listing one job at a time.
func WriteListing[T Job | JobRow | JobBrief](w io.Writer, server string, now time.Time, jobs iter.Seq[T]) error {
	out := bufio.NewWriterSize(w, 32<<10)
	fmt.Fprintf(out, `{"server":%q,"now":%q,"jobs":[`, server, now.Format(time.RFC3339Nano))
	encoder, separator := json.NewEncoder(out), ""
	for j := range jobs {
		fmt.Fprint(out, separator)
		if err := encoder.Encode(j); err != nil {
			return err
		}
		separator = ","
	}
	fmt.Fprintln(out, "]}")
	return out.Flush()
}

// JobQuery selects jobs. Every field that is set narrows it.
type JobQuery struct {
	// ID is a job's id as typed. An unknown or expired one is an UnknownJob error.
	ID       string
	Queue    string   // an unknown one is an UnknownQueue error
	Owners   []string // user or user@host
	States   string   // letters, such as "QH"
	Elements bool     // list the elements of arrays instead of the arrays
	Payload  bool     // include Job.Payload
	Events   bool     // include the events
	Detail   bool     // include JobBrief.Detail
	// History finds ID even if it has left qstat, for as long as server.keepHistory.
	History bool
}

func (q *JobQuery) parameters() (texts map[string]*string, switches map[string]*bool) {
	return map[string]*string{"id": &q.ID, "queue": &q.Queue, "states": &q.States},
		map[string]*bool{"elements": &q.Elements, "payload": &q.Payload, "events": &q.Events, "history": &q.History, "detail": &q.Detail}
}

func (q JobQuery) encode() string {
	v := url.Values{"owner": q.Owners}
	texts, switches := q.parameters()
	for name, text := range texts {
		if *text != "" {
			v.Set(name, *text)
		}
	}
	for name, on := range switches {
		if *on {
			v.Set(name, "true")
		}
	}
	return v.Encode()
}

// ParseJobQuery reads a query from a URL's parameters.
func ParseJobQuery(v url.Values) JobQuery {
	q := JobQuery{Owners: v["owner"]}
	texts, switches := q.parameters()
	for name, text := range texts {
		*text = v.Get(name)
	}
	for name, on := range switches {
		*on = v.Get(name) == "true"
	}
	return q
}
