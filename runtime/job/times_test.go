package job

import (
	"testing"
	"time"
)

func TestTimesAfterTheClockStepsBack(t *testing.T) {
	before := time.Unix(10_000, 0)
	after := before.Add(-time.Hour)

	deleted := &Job{Phase: Complete, Created: before, Queued: before, Ended: after}
	deleted.OrderTimes()
	if !deleted.Ended.Equal(before) || !deleted.Eligible.IsZero() {
		t.Errorf("a deleted job: eligible %v, ended %v", deleted.Eligible, deleted.Ended)
	}

	j := &Job{Phase: Active, Created: before, Queued: before, Eligible: before}
	j.Attempt = &Attempt{Started: after, Parts: []Part{{Usage: Usage{Wall: time.Minute}}}}
	j.OrderTimes()
	if !j.Created.Equal(after) || !j.Queued.Equal(after) || !j.Eligible.Equal(after) {
		t.Errorf("a started job: created %v, queued %v, eligible %v", j.Created, j.Queued, j.Eligible)
	}

	again := after.Add(-time.Hour)
	if got := j.Attempt.Elapsed(again); got != time.Minute {
		t.Errorf("it has run for %v", got)
	}
	j.Phase, j.Ended = Complete, again
	j.OrderTimes()
	if got := j.Ended.Sub(j.Attempt.Started); got != time.Minute {
		t.Errorf("it ended %v after its start", got)
	}
}
