package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Listed is one job of a Listing.
type Listed[T Job | JobRow | JobBrief] struct {
	Server string
	Now    time.Time
	Job    *T
}

// EachJob is Jobs for a listing that may be too large to hold, such as a million elements.
func (c *Client) EachJob(ctx context.Context, q JobQuery, visit func(Listed[Job])) error {
	return readListing(ctx, c, "/v1/jobs?"+q.encode(), func(j *Job) job.ID { return j.ID }, visit)
}

// EachJobRow is EachJob in brief.
func (c *Client) EachJobRow(ctx context.Context, q JobQuery, visit func(Listed[JobRow])) error {
	return readListing(ctx, c, "/v1/job-rows?"+q.encode(), func(j *JobRow) job.ID { return j.ID }, visit)
}

// readListing visits each job once. If the answer breaks off, it asks again and skips what it has had.
func readListing[T Job | JobRow | JobBrief](ctx context.Context, c *Client, path string, idOf func(*T) job.ID, visit func(Listed[T])) error {
	var last *job.ID
	read := func(s *Stream) error {
		defer s.Close()
		defer context.AfterFunc(ctx, func() { s.Close() })()
		d := json.NewDecoder(patientReader{s})
		var l Listed[T]
		if err := readListingHead(d, &l.Server, &l.Now); err != nil {
			return err
		}
		for d.More() {
			l.Job = new(T)
			if err := d.Decode(l.Job); err != nil {
				return err
			}
			if id := idOf(l.Job); last == nil || id.Compare(*last) > 0 {
				last = &id
				visit(l)
			}
		}
		_, err := d.Token() // without the closing bracket, the list was cut short
		return err
	}
	return c.retry(ctx, "GET", path, nil, func(s *Stream) error {
		before := last
		err := read(s)
		if err != nil && last != before {
			return afterProgress{err}
		}
		return err
	})
}

// readListingHead reads up to the first job. WriteListing puts the jobs last.
func readListingHead(d *json.Decoder, server *string, now *time.Time) error {
	for {
		key, err := d.Token()
		switch {
		case err != nil:
		case key == "server":
			err = d.Decode(server)
		case key == "now":
			err = d.Decode(now)
		case key == "jobs":
			_, err = d.Token()
			return err
		case key != json.Delim('{'):
			err = d.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
}

// patientReader times each read by itself, since the time between them is the user's pager's.
type patientReader struct{ *Stream }

func (r patientReader) Read(p []byte) (int, error) {
	_ = r.SetDeadline(time.Now().Add(answerTimeout)) // a tunnel has no deadlines
	return r.Stream.Read(p)
}
