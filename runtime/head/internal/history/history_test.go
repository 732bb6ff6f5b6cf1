package history

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var start = time.Unix(1_800_000_000, 0)

// fixture is a real store and its keeper.
type fixture struct {
	*testing.T
	Keeper
	random  *rand.Rand
	entries int64
}

func newFixture(t *testing.T) *fixture {
	db, err := store.Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	write := func(groups ...store.Group) error {
		for _, g := range groups {
			size := 0
			for _, op := range g {
				size += len(op.Key) + len(op.End) + len(op.Value)
			}
			if len(g) > store.MaxOps || size > store.MaxBytes {
				t.Errorf("a group of %d operations and %d bytes is too large for etcd", len(g), size)
			}
		}
		return db.Commit(groups)
	}
	return &fixture{T: t, Keeper: Keeper{Store: db, Write: write}, random: rand.New(rand.NewPCG(1, 2))}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// jobs makes finished ones that end about a minute apart, though not in order, as when the clock is stepped.
func (f *fixture) jobs(first, n int) (jobs []*job.Job) {
	pick := func(words ...string) string { return words[f.random.IntN(len(words))] }
	exits := []job.Exit{{}, {}, {Code: 3}, job.ExitOverWalltime.Exit(), job.ExitDeleted.Exit()}
	for i := first; i < first+n; i++ {
		ended := start.Add(time.Duration(i+f.random.IntN(100)) * time.Minute)
		usage := job.Usage{CPU: time.Duration(f.random.Int64N(1e12)), Wall: time.Hour, Mem: f.random.Int64N(1 << 30)}
		j := &job.Job{
			ID: job.NewID(int64(i)), Owner: pick("ann", "bob", "cy"), Phase: job.Complete, Created: ended.Add(-2 * time.Hour), Ended: ended,
			Options: job.Options{Name: pick("fit", "a.b", `x\y`), Queue: pick("batch", "gpu"), Account: pick("", "chem"), Resources: resource.List{Walltime: 7200}},
			Exit:    &exits[f.random.IntN(len(exits))],
			Attempt: &job.Attempt{Number: 1, Started: ended.Add(-time.Hour), Parts: []job.Part{{Share: job.Share{Node: "n1", Slots: idset.Of(0, 1), Mem: 1 << 30}, Usage: usage}}},
		}
		if i%10 > 6 {
			j.ID = job.NewID(int64(i/10*10 + 7)).Element(i % 10)
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// finish stores jobs as the server does, or without rows as the first release did.
func (f *fixture) finish(jobs []*job.Job, withRows bool) {
	var groups []store.Group
	for _, j := range jobs {
		group := store.Group{store.PutRaw(records.DoneKey(j.ID), packed.Encode(j)), store.Put(records.EndedKey(j), j.ID)}
		if withRows {
			f.entries++
			group = append(group, Enter(j, 1, f.entries))
		}
		groups = append(groups, group)
	}
	f.must(f.Store.Commit(groups))
}

func (f *fixture) file(due time.Time) {
	f.Helper()
	for more := true; more; {
		var err error
		more, err = f.File(due)
		f.must(err)
	}
}

// fileAndPrune leaves the jobs only in blocks.
func (f *fixture) fileAndPrune() {
	f.file(start.AddDate(10, 0, 0))
	f.must(f.Write(store.Group{store.DeletePrefix(records.DonePrefix), store.DeletePrefix(records.EndedPrefix)}))
}

func (f *fixture) ids(q api.PastQuery, pageSize int) (ids []job.ID) {
	for {
		rows, err := Search{PastQuery: q}.Newest(f.Store, pageSize)
		f.must(err)
		for _, r := range rows {
			ids = append(ids, r.ID)
		}
		if len(rows) < pageSize {
			return ids
		}
		q.After = &api.PastCursor{Ended: rows[pageSize-1].Ended, ID: rows[pageSize-1].ID}
	}
}

func (f *fixture) stored(prefix string) (keys int, bytes int64) {
	f.must(f.Store.Scan(prefix, store.End(prefix), func(key string, value []byte) error {
		keys++
		bytes += int64(len(key) + len(value))
		return nil
	}))
	return keys, bytes
}

func TestPagesOfASearchAreWhatAPlainFilterFinds(t *testing.T) {
	f := newFixture(t)
	all := f.jobs(0, 1200)
	f.finish(all, false)
	later := f.jobs(1200, 2300)
	f.finish(later, true) // before the import has begun
	all = append(all, later...)
	if complete, _ := Complete(f.Store); complete {
		t.Error("the history is said to be complete before the import")
	}
	f.file(time.Time{})
	if unfiled, _ := f.stored(records.UnfiledPrefix); unfiled != 300 {
		t.Errorf("%d rows are unfiled", unfiled)
	}
	found := 0
	f.must(Search{PastQuery: api.PastQuery{Elements: true}}.Each(f.Store, func(Row) { found++ }))
	if complete, _ := Complete(f.Store); !complete || found != len(all) {
		t.Fatalf("the history has %d of %d jobs, and complete is %v", found, len(all), complete)
	}

	slices.SortFunc(all, func(a, b *job.Job) int { return cmp.Or(b.Ended.Compare(a.Ended), b.ID.Compare(a.ID)) })
	for range 60 {
		some := func() bool { return f.random.IntN(3) == 0 }
		q := api.PastQuery{Elements: some()}
		keeps := []func(*job.Job) bool{func(j *job.Job) bool { return q.Elements || j.ID == job.NewID(j.ID.Number()) }}
		if some() {
			q.Owners = []string{"ann", "nobody"}
			keeps = append(keeps, func(j *job.Job) bool { return j.Owner == "ann" })
		}
		if some() {
			q.Accounts, q.Queues = []string{"chem"}, []string{"gpu"}
			keeps = append(keeps, func(j *job.Job) bool { return j.Account == "chem" && j.Queue == "gpu" })
		}
		if some() {
			q.Name = `?\*`
			keeps = append(keeps, func(j *job.Job) bool { return j.Name == `x\y` })
		}
		if some() {
			q.Outcomes = []api.JobOutcome{api.Failed}
			keeps = append(keeps, func(j *job.Job) bool { return j.Exit.Code == 3 || j.Exit.Kind == job.ExitOverWalltime })
		}
		if some() {
			q.From = start.Add(time.Duration(f.random.IntN(3000)) * time.Minute)
			q.Before = q.From.Add(20 * time.Hour)
			keeps = append(keeps, func(j *job.Job) bool { return !j.Ended.Before(q.From) && j.Ended.Before(q.Before) })
		}
		var want []job.ID
		for _, j := range all {
			if !slices.ContainsFunc(keeps, func(keep func(*job.Job) bool) bool { return !keep(j) }) {
				want = append(want, j.ID)
			}
		}
		if got := f.ids(q, 50+f.random.IntN(1500)); !slices.Equal(got, want) {
			t.Fatalf("%+v finds %d jobs, not %d, or in another order", q, len(got), len(want))
		}
	}
}

func TestAFiledJobKeepsItsRowAndItsWholeRecord(t *testing.T) {
	f := newFixture(t)
	jobs := f.jobs(0, 250)
	for _, j := range jobs[100:106] { // too large for one block
		noise := make([]byte, 300_000)
		_, _ = rand.NewChaCha8([32]byte{byte(j.ID.Number())}).Read(noise)
		j.Events = []job.Event{{Kind: job.EventAdvice, Detail: fmt.Sprintf("%x", noise), Time: start}}
	}
	f.finish(jobs, true)
	f.fileAndPrune()
	for _, j := range jobs {
		got, err := Find(f.Store, j.ID, start)
		f.must(err)
		if !slices.Equal(packed.Encode(got), packed.Encode(j)) {
			t.Fatalf("job %s has changed", j.ID)
		}
		rows, err := Search{Jobs: []job.ID{j.ID}}.Newest(f.Store, 2)
		f.must(err)
		if diff := gocmp.Diff(RowOf(j).PastJob, rows[0].PastJob, gocmp.AllowUnexported(job.ID{})); diff != "" || len(rows) != 1 {
			t.Fatalf("job %s has %d rows: %s", j.ID, len(rows), diff)
		}
	}
	if _, err := Find(f.Store, job.NewID(7).Element(1), start); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an element that never was: %v", err)
	}
}

func TestJobsFiledOneByOneShareBlocks(t *testing.T) {
	f := newFixture(t)
	for i := range 30 {
		f.finish(f.jobs(5*i, 5), true)
		f.fileAndPrune()
	}
	if blocks, _ := f.stored(records.BlockHeadPrefix); blocks != 2 || len(f.ids(api.PastQuery{Elements: true}, 1000)) != 150 {
		t.Errorf("%d blocks", blocks)
	}
	_, err := Find(f.Store, job.NewID(0), start)
	f.must(err)
}

func TestTheOldestBlocksGoAtEitherBound(t *testing.T) {
	f := newFixture(t)
	f.finish(f.jobs(0, 4000), true)
	f.fileAndPrune()
	left := func(config spec.JobHistory, now time.Time, want int) {
		t.Helper()
		f.must(f.Trim(config, now))
		ids := f.ids(api.PastQuery{Elements: true}, 5000)
		if len(ids) != want || want > 0 && ids[0].Number() < 3900 {
			t.Fatalf("%d jobs are left, not the last %d", len(ids), want)
		}
	}
	end := start.Add(4100 * time.Minute)
	left(spec.JobHistory{}, end, 4000)
	_, size := f.stored("past/")
	left(spec.JobHistory{MaxSize: new(resource.Bytes(size * 9 / 10))}, end, 3000)
	left(spec.JobHistory{Keep: new(resource.Duration(1500 * 60))}, end, 2000)

	// A setting that goes missing, as from a file that is half saved, holds for a day.
	later := end.AddDate(5, 0, 0)
	left(spec.JobHistory{Keep: new(resource.Duration(10 * 365 * 86400))}, later, 2000)
	left(spec.JobHistory{}, later.Add(2*time.Hour), 2000)
	left(spec.JobHistory{}, later.Add(27*time.Hour), 0)
	if keys, _ := f.stored("past/"); keys != 1 {
		t.Errorf("%d records of blocks remain", keys-1)
	}
}

func TestOneUsersScriptsPushOutOnlyTheirOwn(t *testing.T) {
	f := newFixture(t)
	for n, owner := range []string{"bob", "ann", "ann", "ann"} {
		j := &job.Job{ID: job.NewID(int64(n)).Array(), Owner: owner, Array: &job.Array{Failed: 1}, Exit: &job.Exit{Code: 1}}
		f.must(f.Write(append(records.PutPayload(j.ID, job.Payload{Script: make([]byte, 5<<20)}), store.Group{LeaveQstat(j)})...))
		f.must(f.TrimScripts())
	}
	for n, want := range []bool{true, false, true, true} {
		if _, err := records.Environment(f.Store, job.NewID(int64(n))); (err == nil) != want {
			t.Errorf("array %d: %v", n, err)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(encodeTable([]Row{RowOf(&job.Job{ID: job.NewID(7).Element(2), Owner: "ann", Phase: job.Complete, Created: start, Ended: start})}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		var rows table
		if rows.open(stored) != nil {
			return
		}
		found := 0
		_ = rows.each(new(filter), func(Row) { found++ })
		if found > len(stored) {
			t.Errorf("%d rows from %d bytes", found, len(stored))
		}
	})
}
