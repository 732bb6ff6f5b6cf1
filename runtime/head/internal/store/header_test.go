package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

// history is a file before and after its last commit.
type history struct {
	path                   string
	before, after          []byte
	oldRecords, newRecords map[string]string
	newest, older          int // where the headers are
	root                   int // where the last commit's root page is
}

// newHistory makes some commits. Without numbered it makes them as earlier releases did.
func newHistory(t *testing.T, commits int, numbered bool) (h history) {
	h.path = filepath.Join(t.TempDir(), "db")
	db, err := Open(h.path)
	must(t, err)
	for i := range commits {
		h.oldRecords = contents(t, db)
		h.before, err = os.ReadFile(h.path)
		must(t, err)
		op := Put(fmt.Sprint("key", i), strings.Repeat("x", 1500))
		if numbered {
			must(t, db.Commit([]Group{{op}}))
			continue
		}
		must(t, db.db.Update(func(tx *bbolt.Tx) error {
			records := tx.Bucket([]byte(bucket))
			return errors.Join(records.SetSequence(0), apply(records, op))
		}))
	}
	h.newRecords = contents(t, db)
	must(t, db.db.View(func(tx *bbolt.Tx) error {
		page := os.Getpagesize()
		h.newest, h.older, h.root = tx.ID()%2*page, (tx.ID()+1)%2*page, int(tx.Cursor().Bucket().Root())*page
		return nil
	}))
	must(t, db.Close())
	h.after, err = os.ReadFile(h.path)
	must(t, err)
	return h
}

func (h history) holds(t *testing.T, want map[string]string) {
	t.Helper()
	db, err := Open(h.path)
	must(t, err)
	defer db.Close()
	if got := contents(t, db); !maps.Equal(got, want) {
		t.Fatalf("%d records, want %d", len(got), len(want))
	}
}

// repair expects the content to be refused and left as it is.
func (h history) repair(t *testing.T, content []byte, afterLoss func(Store) error) Repaired {
	t.Helper()
	must(t, os.WriteFile(h.path, content, 0o600))
	if _, err := Open(h.path); !errors.Is(err, ErrNewestHeader) || !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), h.path) {
		t.Fatalf("Open gives %v", err)
	}
	repaired, err := Repair(h.path, afterLoss)
	must(t, err)
	if kept, _ := os.ReadFile(repaired.Original); !bytes.Equal(kept, content) {
		t.Fatal("the damaged file was changed")
	}
	must(t, os.Remove(repaired.Original))
	return repaired
}

func noLoss(Store) error { return errors.New("the last commit was given up") }

func flipped(content []byte, at int, bit byte) []byte {
	content = bytes.Clone(content)
	content[at] ^= bit
	return content
}

func zeroed(content []byte, pages ...int) []byte {
	content = bytes.Clone(content)
	for _, at := range pages {
		clear(content[at : at+512])
	}
	return content
}

// Bit 1 of the commit's number, at 64, makes the newest header look like the older one, or the other way round.
func TestAFlippedBitInAHeaderLosesNothing(t *testing.T) {
	for commits := 8; commits < 12; commits++ {
		for _, numbered := range []bool{true, false} {
			h := newHistory(t, commits, numbered)
			for _, at := range []int{16, 20, 25, 28, 32, 39, 40, 48, 56, 63, 64, 71, 72} {
				h.repair(t, flipped(h.after, h.newest+at, 2), noLoss)
				h.holds(t, h.newRecords)

				must(t, os.WriteFile(h.path, flipped(h.after, h.older+at, 2), 0o600))
				h.holds(t, h.newRecords)
			}
		}
	}
}

func TestAnErasedHeaderLosesNothing(t *testing.T) {
	for commits := 2; commits < 12; commits++ {
		h := newHistory(t, commits, true)
		h.repair(t, zeroed(h.after, h.newest), noLoss)
		h.holds(t, h.newRecords)

		must(t, os.WriteFile(h.path, zeroed(h.after, h.older), 0o600))
		h.holds(t, h.newRecords)
	}
}

func TestAPowerCutNeedsNoRepair(t *testing.T) {
	h := newHistory(t, 8, true)
	cut := bytes.Clone(h.after)
	copy(cut, h.before[:2*os.Getpagesize()]) // the pages have been written, and the header has not
	must(t, os.WriteFile(h.path, cut, 0o600))
	if repaired, err := Repair(h.path, noLoss); err != nil || repaired != (Repaired{}) {
		t.Fatal(repaired, err)
	}
	h.holds(t, h.oldRecords)
}

func TestRepairGoesBackIfTheLastCommitIsGone(t *testing.T) {
	h := newHistory(t, 8, true)
	record := bytes.LastIndex(h.after, []byte("key71\"x"))
	for _, damaged := range [][]byte{zeroed(h.after, h.root), flipped(h.after, record+100, 1)} {
		repaired := h.repair(t, flipped(damaged, h.newest+72, 1), func(s Store) error { return s.Commit([]Group{{Put("marked", 1)}}) })
		if !repaired.LastCommitLost {
			t.Error("the loss is not reported")
		}
		h.oldRecords["marked"] = "11"
		h.holds(t, h.oldRecords)
	}
}

func TestRepairLeavesOtherDamageAlone(t *testing.T) {
	h := newHistory(t, 8, true)
	damaged := zeroed(h.after, h.newest, h.older)
	must(t, os.WriteFile(h.path, damaged, 0o600))
	if _, err := Repair(h.path, noLoss); !errors.Is(err, ErrDamaged) {
		t.Errorf("Repair gives %v", err)
	}
	if now, _ := os.ReadFile(h.path); !bytes.Equal(now, damaged) {
		t.Error("the file was changed")
	}
}
