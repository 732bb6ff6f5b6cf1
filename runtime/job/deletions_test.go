package job

import (
	"fmt"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func deletedBy(name string, after time.Duration) Event {
	return Event{Kind: EventDeleted, By: name, Time: noon.Add(after)}
}

func TestALoopOfDeletionsLeavesTheOthersExact(t *testing.T) {
	j := &Job{ID: NewID(0).Array(), Array: new(Array)}
	j.Array.Cancel(idset.Of(0), deletedBy("otto", 0))
	for i := 1; i <= 1000; i++ {
		j.Array.Cancel(idset.Of(i), deletedBy("alice", time.Second+time.Duration(i)*10*time.Millisecond))
	}
	j.Array.Cancel(idset.Of(1001), deletedBy("alice", time.Hour))
	if n := len(j.Array.Deletions); n > maxDeletions {
		t.Errorf("%d deletions are kept", n)
	}
	if e := j.Element(0); e.Remarks[0].By != "otto" || !e.Ended.Equal(noon) {
		t.Errorf("the first was deleted at %v by %s", e.Ended, e.Remarks[0].By)
	}
	for i := 1; i <= 1000; i++ {
		late := j.Element(i).Ended.Sub(noon) - time.Second - time.Duration(i)*10*time.Millisecond
		if late < 0 || late > time.Second {
			t.Fatalf("the end of element %d is late by %v", i, late)
		}
	}
}

func TestJoinedDeletionsNameNobodyWrongly(t *testing.T) {
	j := &Job{ID: NewID(0).Array(), Array: new(Array)}
	for i := range 3 * maxDeletions {
		j.Array.Cancel(idset.Of(i), deletedBy(fmt.Sprint("user", i), time.Duration(i)*time.Minute))
	}
	for i := range 3 * maxDeletions {
		if by := j.Element(i).Remarks[0].By; by != "" && by != fmt.Sprint("user", i) {
			t.Errorf("element %d was deleted by %s", i, by)
		}
	}
}

func TestInterleavedDeletionsKeepARecordSmall(t *testing.T) {
	const step = 20
	var a Array
	for first := range step {
		var indices []int
		for i := range 5000 {
			indices = append(indices, first+i*step)
		}
		a.Cancel(idset.Of(indices...), deletedBy("alice", time.Duration(first)))
		if n := rangesOf(a.Deletions); n > maxDeletionRanges {
			t.Fatalf("%d ranges are kept", n)
		}
	}
}
