package feed

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func submissions(first, n int64) []state.Change {
	changes := make([]state.Change, n)
	for i := range changes {
		changes[i].New = &job.Job{ID: job.NewID(first + int64(i)), Phase: job.Waiting}
	}
	return changes
}

func TestReaderGetsAllInOrderOrIsToldThatItMissedSome(t *testing.T) {
	var f Feed
	defer f.Join()()
	stalled := f.End()
	cursor := stalled
	var seen int64
	for seen < 100_000 {
		f.Publish(submissions(seen, 1000))
		for page := (Page{}); page.Grown == nil; cursor = page.Next {
			page = f.Read(ParseCursor(cursor.String()))
			if page.Missed || len(page.Entries) == 0 {
				t.Fatalf("after %d events: %+v", seen, page)
			}
			for _, e := range page.Entries {
				if e.ID.Number() != seen {
					t.Fatalf("event %d is of job %s", seen, e.ID)
				}
				seen++
			}
		}
	}
	if f.bytes > keptBytes || len(f.entries) < 45_000 {
		t.Errorf("%d events take %d bytes", len(f.entries), f.bytes)
	}
	ahead := Cursor{cursor.run, cursor.next + 1}
	for _, lost := range []Cursor{stalled, ahead, ParseCursor("nonsense"), ParseCursor("OTHER-100000")} {
		if page := f.Read(lost); !page.Missed || page.Next != cursor || page.Entries != nil {
			t.Errorf("after %s: %+v", lost, page)
		}
	}
}

func TestFailedCommitIsMissedOnceTheViewShowsIt(t *testing.T) {
	var f Feed
	defer f.Join()()
	waiting := f.Read(f.End())
	f.Interrupt()
	if f.Read(waiting.Next).Missed {
		t.Error("a listing now would lack what was stored")
	}
	f.Publish(nil)
	<-waiting.Grown
	if !f.Read(waiting.Next).Missed {
		t.Error("the reader is not told")
	}
}

func TestNothingIsKeptWithoutReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f Feed
		f.Publish(submissions(0, 1))
		if f.Wanted.Load() || f.entries != nil {
			t.Fatal("a new feed keeps events")
		}
		f.Join()()
		cursor := f.End()
		time.Sleep(linger - time.Second)
		f.Publish(submissions(1, 1))
		leave := f.Join()
		time.Sleep(2 * linger)
		if page := f.Read(cursor); len(page.Entries) != 1 {
			t.Errorf("a reader that returns gets %+v", page)
		}
		cursor = f.End()
		leave()
		time.Sleep(linger + time.Second)
		if f.Wanted.Load() || f.Read(cursor).Next.next != 0 {
			t.Error("the feed goes on")
		}
		defer f.Join()()
		if !f.Read(cursor).Missed {
			t.Error("a reader that returns too late is not told")
		}
	})
}

func TestChangesOfOneJob(t *testing.T) {
	now := time.Now()
	waiting := job.Job{Phase: job.Waiting, Modified: now}
	timed := waiting
	timed.After = now.Add(time.Hour)
	due := timed
	due.Modified = timed.After
	dependent := waiting
	dependent.Awaited = 1
	running := job.Job{Phase: job.Active, Attempt: &job.Attempt{}}
	suspended := job.Job{Phase: job.Active, Attempt: &job.Attempt{Suspended: now}}
	for _, c := range []struct {
		old, j job.Job
		want   string
	}{
		{waiting, waiting, ""}, {running, running, ""},
		{waiting, timed, "changed"}, {timed, due, "changed"}, {due, due, ""},
		{waiting, dependent, "held"}, {dependent, waiting, "released"}, {dependent, running, "started"},
		{running, suspended, "suspended"}, {suspended, running, "resumed"},
	} {
		if got := kindOf(&c.old, &c.j); string(got) != c.want {
			t.Errorf("from %s to %s: %q, want %q", c.old.State(c.old.Modified), c.j.State(c.j.Modified), got, c.want)
		}
	}
}

func BenchmarkPublish(b *testing.B) {
	var f Feed
	defer f.Join()()
	changes := submissions(0, 1)
	for b.Loop() {
		f.Publish(changes)
	}
}
