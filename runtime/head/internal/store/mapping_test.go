package store

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

func TestTheFileGrowsUnderASnapshot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if info, err := os.Stat(path); err != nil || info.Size() > 1<<20 {
		t.Fatalf("an empty store's file: %+v, %v", info, err)
	}
	snapshot, release, err := db.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	var groups []Group
	for i := range 8 {
		groups = append(groups, Group{PutRaw(strconv.Itoa(i), make([]byte, 1<<20))})
	}
	committed := make(chan error, 1)
	go func() { committed <- db.Commit(groups) }()
	select {
	case err := <-committed:
		if err != nil {
			t.Fatal(err)
		}
	case <-time.After(time.Minute):
		t.Fatal("the commit waits for the snapshot")
	}
	if _, err := snapshot.Get("0"); !errors.Is(err, ErrNotFound) {
		t.Errorf("the snapshot has a later record: %v", err)
	}
}
