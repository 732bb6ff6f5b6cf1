package history

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// smallBlock is the number of rows below which the newest block is made anew with the next jobs.
const smallBlock = 100

// Keeper files jobs in blocks, and keeps the history within its bounds. It is for one goroutine of the server that leads.
type Keeper struct {
	Store store.Store
	// Write commits.
	Write func(...store.Group) error

	// trimmedTo is the bounds that the blocks keep until nextTrim, or until another is filed.
	trimmedTo Bounds
	nextTrim  time.Time
}

// progress is the record at records.PastKey.
type progress struct {
	Blocks int64 `json:"blocks"` // ever made
	// A store of an earlier release has finished jobs without rows. Those up to the key
	// ImportedTo have been filed, and all have once Imported is set.
	ImportedTo string `json:"importedTo,omitempty"`
	Imported   bool   `json:"imported,omitempty"`
	// Bounds are those in force. If HeldUntil is set, they are wider than the configuration's until then.
	Bounds    Bounds    `json:"bounds"`
	HeldUntil time.Time `json:"heldUntil,omitzero"`
}

func readProgress(r store.Reader) (progress, error) {
	p, err := store.Get[progress](r, records.PastKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return p, err
}

// Complete reports whether the history has the jobs that an earlier release stored.
func Complete(r store.Reader) (bool, error) {
	p, err := readProgress(r)
	if err != nil || p.Imported {
		return p.Imported, err
	}
	jobs, err := rowless(r, p.ImportedTo)
	return len(jobs) == 0, err
}

// entry is a job that is to be filed.
type entry struct {
	key    string // of its unfiled row, or of its id by time
	row    Row
	record []byte
}

// File makes one block, if there are enough jobs for one or some ended before due. Once it has
// nothing more to do, the own records of the jobs that ended before due are no longer needed.
func (k *Keeper) File(due time.Time) (more bool, err error) {
	r, release, err := k.Store.Snapshot()
	if err != nil {
		return false, err
	}
	group, err := nextBlock(r, due)
	release() // before the commit, which may wait for it
	if err != nil || group == nil {
		return false, err
	}
	k.nextTrim = time.Time{}
	return true, k.Write(group)
}

func nextBlock(r store.Reader, due time.Time) (store.Group, error) {
	p, err := readProgress(r)
	if err != nil {
		return nil, err
	}
	if !p.Imported {
		return importBlock(r, p)
	}
	entries, err := unfiled(r, blockRows)
	isDue := func(e entry) bool { return e.row.Ended.Before(due) }
	if err != nil || len(entries) < blockRows && !slices.ContainsFunc(entries, isDue) {
		return nil, err
	}
	if err := readRecords(r, entries); err != nil {
		return nil, err
	}
	p.Blocks++
	group, lastKey, err := fill(r, p.Blocks, entries)
	// Keys only rise, so the range has no row that came after the snapshot.
	return append(group, store.Op{Key: records.UnfiledPrefix, End: lastKey + "\x00"}, store.Put(records.PastKey, p)), err
}

// importBlock files the next jobs of an earlier release.
func importBlock(r store.Reader, p progress) (store.Group, error) {
	entries, err := rowless(r, p.ImportedTo)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		p.Imported, p.ImportedTo = true, ""
		return store.Group{store.Put(records.PastKey, p)}, nil
	}
	if err := readRecords(r, entries); err != nil {
		return nil, err
	}
	p.ImportedTo = entries[len(entries)-1].key
	var kinds packed.Kinds
	var readable []entry
	for _, e := range entries {
		// A job whose record is missing or damaged has nothing to show, and must not hold up the others.
		if j, err := store.DecodeRaw(e.key, e.record, kinds.Decode); err == nil {
			e.row = RowOf(j.Unpack())
			readable = append(readable, e)
		}
	}
	var group store.Group
	if len(readable) > 0 {
		p.Blocks++
		group, p.ImportedTo, err = fill(r, p.Blocks, readable)
	}
	return append(group, store.Put(records.PastKey, p)), err
}

// rowless is the next finished jobs after a key that have no unfiled row. Their rows have only the id.
func rowless(r store.Reader, after string) (entries []entry, err error) {
	hasRow := map[job.ID]bool{}
	note := func(g *glance) bool {
		hasRow[g.id] = true
		return false
	}
	t := new(table)
	err = r.Scan(records.UnfiledPrefix, store.End(records.UnfiledPrefix), func(key string, value []byte) error {
		return readTable(t, key, value, &filter{wants: note}, nil)
	})
	if err != nil {
		return nil, err
	}
	err = store.Between(r, max(records.EndedPrefix, after+"\x00"), store.End(records.EndedPrefix), func(key string, id job.ID) error {
		if !hasRow[id] {
			e := entry{key: key}
			e.row.ID = id
			entries = append(entries, e)
		}
		if len(entries) == blockRows {
			return errEnough
		}
		return nil
	})
	return entries, unlessEnough(err)
}

// unfiled reads the oldest rows that are in no block.
func unfiled(r store.Reader, limit int) (entries []entry, err error) {
	t := new(table)
	err = r.Scan(records.UnfiledPrefix, store.End(records.UnfiledPrefix), func(key string, value []byte) error {
		if len(entries) >= limit {
			return errEnough
		}
		return readTable(t, key, value, new(filter), func(row Row) { entries = append(entries, entry{key: key, row: row}) })
	})
	return entries, unlessEnough(err)
}

// readRecords gives the entries their jobs' own records. Jobs that end together mostly
// have near ids, and those are read in one sweep, since etcd charges by the call.
func readRecords(r store.Reader, entries []entry) error {
	ids := make([]job.ID, len(entries))
	found := make(map[string][]byte, len(entries))
	for i := range entries {
		ids[i] = entries[i].row.ID
		found[records.DoneKey(ids[i])] = nil
	}
	slices.SortFunc(ids, job.ID.Compare)
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && near(ids[n-1], ids[n]) {
			n++
		}
		err := r.Scan(records.DoneKey(ids[0]), records.DoneKey(ids[n-1])+"\x00", func(key string, value []byte) error {
			if _, wanted := found[key]; wanted {
				found[key] = bytes.Clone(value)
			}
			return nil
		})
		if err != nil {
			return err
		}
		ids = ids[n:]
	}
	for i := range entries {
		entries[i].record = found[records.DoneKey(entries[i].row.ID)]
	}
	return nil
}

// near reports whether few records can lie between two ids. Any number between them could be a large array's.
func near(a, b job.ID) bool {
	const elements = 16
	first, aIsElement := a.Index()
	second, bIsElement := b.Index()
	if aIsElement || bIsElement {
		return aIsElement && a.Number() == b.Number() && second-first <= elements
	}
	return !a.IsArray() && b.Number()-a.Number() <= 1
}

// fill makes a block of as many of the entries as fit, and returns the key of the last.
func fill(r store.Reader, serial int64, entries []entry) (group store.Group, lastKey string, err error) {
	b := &builder{serial: serial}
	group, err = absorbSmallBlock(r, b, entries[0].record)
	if err != nil {
		return nil, "", err
	}
	for i, e := range entries {
		if i > 0 && !b.hasRoom(e.record) {
			break
		}
		b.add(e.row, e.record)
		lastKey = e.key
	}
	return append(group, b.group()...), lastKey, nil
}

// absorbSmallBlock moves the jobs of the newest block to b if they are few, and returns its removal.
// Otherwise a short server.keepHistory would make a block of every job.
func absorbSmallBlock(r store.Reader, b *builder, next []byte) (store.Group, error) {
	var newest *head
	err := eachHead(r, func(h head) error {
		newest = &h
		return errEnough
	})
	if newest == nil || newest.Rows >= smallBlock || newest.Size+int64(len(next)) > blockBytes/2 {
		return nil, unlessEnough(err)
	}
	var rows []Row
	if err := readRows(r, []head{*newest}, shardsOf(nil), new(filter), func(row Row) { rows = append(rows, row) }); err != nil {
		return nil, err
	}
	pages := pageReader{Reader: r}
	for _, row := range rows {
		record, err := pages.record(row.place)
		if err != nil {
			return nil, err
		}
		b.add(row, record)
	}
	return newest.removal(), nil
}
