package state

import (
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestANodesEventIsRecordedOnce(t *testing.T) {
	at := time.Unix(1_800_000_000, 0)
	// Format 1 has stored the first. The others share a time, as a coarse clock would make them.
	j := &job.Job{Events: []job.Event{{Time: at, Source: job.FromMom, Kind: job.EventText, Detail: "n1: started as session 7"}}}
	report := []job.Event{
		{Time: at, Kind: job.EventText, Detail: "started as session 7"},
		{Time: at.Add(time.Second), Kind: job.EventDelivered},
		{Time: at.Add(time.Second), Kind: job.EventStagedFileKept},
	}
	addNodeEvents(j, "n1", report[:2])
	addNodeEvents(j, "n1", report)
	addNodeEvents(j, "n1", report)
	addNodeEvents(j, "n2", report[1:2])
	var got []string
	for _, e := range j.Events {
		got = append(got, e.Node+" "+string(e.Kind))
	}
	if want := []string{" text", "n1 delivered", "n1 stagedFileKept", "n2 delivered"}; !slices.Equal(got, want) {
		t.Errorf("the events are %q, want %q", got, want)
	}
}
