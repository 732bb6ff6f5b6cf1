package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, r Reader) map[string]string {
	t.Helper()
	all, last := map[string]string{}, ""
	must(t, r.Scan(Everything, EndOfEverything, func(key string, value []byte) error {
		if key <= last {
			t.Errorf("%q comes after %q", key, last)
		}
		all[key], last = string(value), key
		return nil
	}))
	return all
}

// conform is what the server relies on of any store, which must be empty.
func conform(t *testing.T, s Store) {
	empty := func() { must(t, s.Commit([]Group{{{Key: "\x00", End: EndOfEverything}}})) }
	for name, check := range map[string]func(*testing.T, Store){
		"random commits": randomCommits, "blobs": blobs, "snapshot": snapshot, "long scan": longScan,
		"blobs read at once": blobsAtOnce, "wide commit": wideCommit,
	} {
		t.Run(name, func(t *testing.T) {
			defer empty()
			check(t, s)
		})
	}
}

// randomCommits has few keys, so that puts, deletions and ranges collide within groups and between them.
func randomCommits(t *testing.T, s Store) {
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	key := func() string { return fmt.Sprintf("k%02d", random.IntN(60)) }
	for range 40 {
		groups := make([]Group, 1+random.IntN(80))
		for i := range groups {
			for range 1 + random.IntN(6) {
				op := Op{Key: key()}
				switch random.IntN(12) {
				case 0:
					op.End = key()
				case 1, 2:
				default:
					op.Value = fmt.Append(nil, random.Int())
				}
				maps.DeleteFunc(want, func(key, _ string) bool { return op.covers(key) })
				if groups[i] = append(groups[i], op); op.Value != nil {
					want[op.Key] = string(op.Value)
				}
			}
		}
		must(t, s.Commit(groups))
		if got := contents(t, s); !maps.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	}
}

func blobs(t *testing.T, s Store) {
	for _, size := range []int{8 << 20, 3} { // the second must leave nothing of the first
		want := bytes.Repeat([]byte{0xff}, size)
		must(t, s.Commit(PutBlob("blob/", want)))
		if got, err := GetBlob[[]byte](s, "blob/"); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d of %d bytes, %v", len(got), size, err)
		}
	}
	must(t, s.Commit([]Group{{DeletePrefix("blob/")}}))
	if _, err := GetBlob[[]byte](s, "blob/"); !errors.Is(err, ErrNotFound) {
		t.Fatal(err)
	}
}

func blobsAtOnce(t *testing.T, s Store) {
	const stored, asked = 80, 100
	var groups []Group
	for n := range stored {
		groups = append(groups, PutBlob(fmt.Sprint(n, "/"), n)...)
	}
	must(t, s.Commit(groups))
	var readers sync.WaitGroup
	for n := range asked {
		readers.Go(func() {
			got, err := GetBlob[int](s, fmt.Sprint(n, "/"))
			if n < stored && (got != n || err != nil) || n >= stored && !errors.Is(err, ErrNotFound) {
				t.Errorf("blob %d is %d, %v", n, got, err)
			}
		})
	}
	readers.Wait()
}

// wideCommit fills several of etcd's transactions to their limit.
func wideCommit(t *testing.T, s Store) {
	groups := make([]Group, 2*maxPackedOps+1)
	for n := range groups {
		groups[n] = Group{PutRaw(fmt.Sprint("k", n), make([]byte, MaxBytes/maxPackedOps-10))}
	}
	must(t, s.Commit(groups))
	if got := len(contents(t, s)); got != len(groups) {
		t.Errorf("%d of %d records are stored", got, len(groups))
	}
}

func snapshot(t *testing.T, s Store) {
	must(t, s.Commit([]Group{{Put("a", 1)}}))
	then, release, err := s.Snapshot()
	must(t, err)
	committed := make(chan error)
	go func() { committed <- s.Commit([]Group{{Put("a", 2), Put("b", 2)}}) }()
	if _, isEtcd := s.(*Leader); isEtcd { // the embedded store may make the commit wait for the release
		must(t, <-committed)
		close(committed)
	}
	if got := contents(t, then); len(got) != 1 || got["a"] != "11" {
		t.Errorf("the snapshot has %v", got)
	}
	release()
	must(t, <-committed)
	if n, err := Get[int](s, "a"); n != 2 || err != nil {
		t.Fatal(n, err)
	}
}

func longScan(t *testing.T, s Store) {
	var groups []Group
	for i := range 3 * scanPage {
		groups = append(groups, Group{Put(fmt.Sprintf("n/%05d", i), i)})
	}
	must(t, s.Commit(append(groups, Group{Put("n0", -1), Put("n", -1)})))
	next := 0
	must(t, Each(s, "n/", func(_ string, n int) error {
		if next++; n != next-1 {
			return fmt.Errorf("record %d is %d", next-1, n)
		}
		return nil
	}))
	if next != 3*scanPage {
		t.Fatalf("saw %d records", next)
	}
}

func TestBoltConforms(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "db"))
	must(t, err)
	defer db.Close()
	conform(t, db)
}

func TestNewerRecordIsRefused(t *testing.T) {
	if _, err := decode[int]("k", []byte("27")); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Fatal(err)
	}
}

// Damage to a page that is free does no harm. Any other must be refused, and never crash.
func TestDamageIsRefusedOrHarmless(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, err := Open(path)
	must(t, err)
	var groups []Group
	for i := range 300 {
		groups = append(groups, Group{Put(fmt.Sprint("key", i), strings.Repeat("x", 200))})
	}
	must(t, db.Commit(groups))
	want := contents(t, db)
	must(t, db.Close())
	good, err := os.ReadFile(path)
	must(t, err)

	random, refused, page := rand.New(rand.NewPCG(3, 4)), 0, os.Getpagesize()
	for i := range 60 {
		// The first two pages are the headers, which have tests of their own.
		damaged, at := bytes.Clone(good), 2*page+random.IntN(len(good)-3*page)
		switch i % 3 {
		case 0:
			damaged = damaged[:at]
		case 1:
			clear(damaged[at : at+page])
		case 2:
			damaged[at] ^= 0x10
		}
		must(t, os.WriteFile(path, damaged, 0o600))
		if db, err = Open(path); errors.Is(err, ErrDamaged) && strings.Contains(err.Error(), path) {
			refused++
			continue
		}
		must(t, err)
		if got := contents(t, db); !maps.Equal(got, want) {
			t.Fatalf("damage %d at %d left %d of %d records, unnoticed", i, at, len(got), len(want))
		}
		must(t, db.Close())
	}
	if refused == 0 {
		t.Fatal("no damage was refused")
	}
}
