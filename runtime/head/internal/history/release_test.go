package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestTheFinishedJobsOfTheFirstReleaseAreTakenIn(t *testing.T) {
	f := newFixture(t)
	archive, err := txtar.ParseFile("../state/testdata/format1.txtar")
	f.must(err)
	var stored []store.Group
	for line := range strings.Lines(string(archive.Files[0].Data)) {
		var key, value string
		_, err := fmt.Sscanf(line, "%q %q", &key, &value)
		f.must(err)
		stored = append(stored, store.Group{{Key: key, Value: []byte(value)}})
	}
	f.must(f.Write(stored...))
	var finished []*job.Job
	f.must(store.Each(f.Store, records.EndedPrefix, func(_ string, id job.ID) error {
		j, err := records.Finished(f.Store, id)
		finished = append(finished, j)
		return err
	}))
	if len(finished) == 0 {
		t.Fatal("the store has no finished job")
	}
	f.fileAndPrune()
	for _, want := range finished {
		got, err := Find(f.Store, want.ID, time.Time{})
		f.must(err)
		if got.Owner != want.Owner || len(got.Events) != len(want.Events) || OutcomeOf(got) != OutcomeOf(want) {
			t.Errorf("job %s has become %+v", want.ID, got)
		}
	}
}
