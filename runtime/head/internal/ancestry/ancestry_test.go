package ancestry

import (
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAnOwnersLinksAreReadBack(t *testing.T) {
	db := store.Memory{}
	enter := func(number int64, owner string, depends ...job.Dependency) *job.Job {
		j := &job.Job{ID: job.NewID(number), Owner: owner}
		if op, ok := Enter(j, depends); ok {
			db.Apply([]store.Group{{op}})
		}
		return j
	}
	on := func(kind job.DependType, number int64) job.Dependency {
		return job.Dependency{Type: kind, On: job.NewID(number)}
	}
	element := job.Dependency{Type: job.AfterOK, On: job.NewID(2).Element(7)}
	enter(5, "ann", on(job.AfterOK, 4), on(job.AfterOK, 1), element, element, on(job.AfterAny, 0), on(job.AfterOK, 99))
	enter(6, "bob", on(job.AfterOK, 5))
	subject := enter(7, "ann", job.Dependency{Type: job.DependOn, Count: 1})
	enter(8, "ann", on(job.BeforeOK, 7))
	enter(8+Reach, "ann", on(job.AfterOK, 7))

	links, complete, err := Around(db, subject, 100)
	want := []Link{{8, 7, job.AfterOK}, {0, 5, job.AfterAny}, {1, 5, job.AfterOK}, {2, 5, job.AfterOK}, {4, 5, job.AfterOK}}
	if err != nil || !complete || !slices.Equal(links, want) {
		t.Errorf("got %v, %t, %v; want %v", links, complete, err, want)
	}
	links, complete, err = Around(db, subject, 1)
	if err != nil || complete || len(links) != 1 {
		t.Errorf("with a limit: %v, %t, %v", links, complete, err)
	}
}

func FuzzADamagedRecordIsBounded(f *testing.F) {
	f.Add([]byte("\x03ann\x07afterok\x05\x02"))
	f.Add([]byte("\x03ann\x07afterok\x05\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, record []byte) {
		links, _ := appendLinks(nil, record, 9, "ann")
		if len(links) > len(record)*job.MaxDependencies {
			t.Errorf("%d links", len(links))
		}
	})
}

func TestARecordGoesWithItsJobsOwn(t *testing.T) {
	array := &job.Job{ID: job.NewID(3).Array(), Owner: "ann", Ended: time.Unix(200, 0)}
	element := &job.Job{ID: array.ID.Element(1), Ended: time.Unix(100, 0)}
	op, _ := Enter(array, []job.Dependency{{Type: job.AfterOK, On: job.NewID(1)}})
	db := store.Memory{}
	db.Apply([]store.Group{{op, store.Put(records.EndedKey(array), array.ID), store.Put(records.EndedKey(element), element.ID)}})
	for _, before := range []int64{150, 250} {
		stale, err := records.Stale(db, time.Unix(before, 0), 10)
		db.Apply(stale)
		if kept := db[op.Key] != nil; err != nil || kept != (before < 200) {
			t.Errorf("after pruning up to %d: kept %t, %v", before, kept, err)
		}
	}
}
