package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

var noon = time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// add loads the trail anew, as a restart would.
func add(db store.Memory, ownJobs bool, entries ...api.AuditEntry) {
	trail := must(Load(db))
	for _, e := range entries {
		db.Apply(trail.Add(e, ownJobs))
	}
}

func entry(day int, user string, action api.AuditAction, target string) api.AuditEntry {
	return api.AuditEntry{Time: noon.AddDate(0, 0, day), User: user, Action: action, Targets: []string{target}}
}

func list(t *testing.T, db store.Memory, q api.AuditQuery) api.Audit {
	return must(List(t.Context(), db, q, noon.AddDate(-1, 0, 0)))
}

func targets(a api.Audit) string {
	var all []string
	for _, e := range a.Entries {
		all = append(all, e.Targets...)
	}
	return strings.Join(all, " ")
}

func TestAFloodPushesOutOnlyItsLike(t *testing.T) {
	db := store.Memory{}
	add(db, false, entry(0, "mia", api.AuditHold, "of-mia"), entry(1, "eve", api.AuditHold, "privileged"), entry(2, "eve", api.AuditMark, "n1"))
	add(db, true, entry(3, "bob", api.AuditHold, "of-bob"), entry(4, "eve", api.AuditHold, "first"))
	flood := slices.Repeat([]api.AuditEntry{entry(5, "eve", api.AuditHold, "x")}, keptOfOwnJobs)
	add(db, true, flood...)
	size := len(db)
	add(db, true, flood...)

	got := list(t, db, api.AuditQuery{})
	if !strings.HasPrefix(targets(got), "of-mia privileged n1 of-bob x") || len(got.Entries) != 4+keptOfOwnJobs || len(db) != size {
		t.Errorf("%d entries in %d records, after %d: %.60s", len(got.Entries), len(db), size, targets(got))
	}
	if want := (api.AuditGap{User: "eve", Action: api.AuditHold, OwnJobs: true, Since: flood[0].Time}); !slices.Equal(got.Gaps, []api.AuditGap{want}) {
		t.Errorf("the gaps are %v", got.Gaps)
	}
}

func TestFilters(t *testing.T) {
	db := store.Memory{}
	apply, deletion := entry(1, "root", api.AuditApply, "queues.batch.max"), entry(2, "otto", api.AuditDelete, "7[3]")
	apply.Author = "mia@laptop"
	deletion.Owner = "alice"
	add(db, false, entry(-400, "mia", api.AuditMark, "forgotten"), entry(0, "mia", api.AuditMark, "n1"), apply, deletion, entry(3, "a/b c", api.AuditMark, "n10"))
	for _, c := range []struct {
		q    api.AuditQuery
		want string
	}{
		{api.AuditQuery{}, "n1 queues.batch.max 7[3] n10"},
		{api.AuditQuery{Users: []string{"mia"}}, "n1 queues.batch.max"},
		{api.AuditQuery{Actions: []api.AuditAction{api.AuditMark}}, "n1 n10"},
		{api.AuditQuery{Targets: []string{"n1", "7", "queues.batch"}}, "n1 queues.batch.max 7[3]"},
		{api.AuditQuery{Targets: []string{"batch"}}, "queues.batch.max"},
		{api.AuditQuery{Owners: []string{"alice"}}, "7[3]"},
		{api.AuditQuery{From: "2026-03-21", To: "2026-03-22"}, "queues.batch.max 7[3]"},
		{api.AuditQuery{Limit: 1}, "n10"},
	} {
		if got := targets(list(t, db, c.q)); got != c.want {
			t.Errorf("%+v gives %q, want %q", c.q, got, c.want)
		}
	}
	if more := list(t, db, api.AuditQuery{Limit: 1}).More; more != 3 {
		t.Errorf("%d are said to be left out, want 3", more)
	}
}

func TestOldEntriesAreRemoved(t *testing.T) {
	db := store.Memory{}
	add(db, false, entry(0, "mia", api.AuditMark, "a"), entry(1, "otto", api.AuditMark, "b"), entry(2, "mia", api.AuditMark, "c"))
	db.Apply(must(Expired(db, noon.AddDate(0, 0, 2))))
	add(db, false, entry(3, "otto", api.AuditMark, "d"))
	if got := targets(list(t, db, api.AuditQuery{})); got != "c d" {
		t.Errorf("left are %q", got)
	}
}

func TestARestoreKeepsLaterEntries(t *testing.T) {
	later := store.Memory{}
	add(later, false, entry(0, "mia", api.AuditMark, "a"))
	backup := maps.Clone(later)
	add(later, false, entry(1, "mia", api.AuditMark, "b"), entry(2, "otto", api.AuditMark, "c"))
	backup.Apply(must(Carried(backup, later)))
	add(backup, false, entry(3, "mia", api.AuditMark, "d"))
	if got := targets(list(t, backup, api.AuditQuery{})); got != "a b c d" {
		t.Errorf("the restored trail has %q", got)
	}
}

func TestAnyEntryFitsAndKeepsItsTargets(t *testing.T) {
	e := api.AuditEntry{Time: noon, Action: api.AuditDelete, Detail: strings.Repeat("é\n", 1<<20)}
	for i := range 1000 {
		e.Targets = append(e.Targets, fmt.Sprint(i))
	}
	db := store.Memory{}
	add(db, false, e)
	got := list(t, db, api.AuditQuery{})
	if detail := got.Entries[0].Detail; len(detail) > maxDetail+3 || strings.Contains(detail, "\n") || targets(got) != strings.Join(e.Targets, " ") {
		t.Errorf("a detail of %d bytes, and the targets %.60s", len(detail), targets(got))
	}
}
