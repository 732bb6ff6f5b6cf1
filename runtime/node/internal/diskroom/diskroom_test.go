package diskroom

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

const mb = 1 << 20

func noProcess() []int { return nil }

func TestWhenADiskIsFull(t *testing.T) {
	for r, want := range map[room]bool{
		{}:                                       false,
		{free: mb, size: 8 * mb}:                 false,
		{free: 4096, size: 8 * mb}:               true,
		{free: 100 * mb, size: 1 << 40}:          false,
		{free: 10 * mb, size: 1 << 40}:           true,
		{free: mb, size: 8 * mb, noInodes: true}: true,
	} {
		if got := r.full(); got != want {
			t.Errorf("%+v is full: %v, want %v", r, got, want)
		}
	}
	if r := roomAt(t.TempDir()); r.size == 0 || r.free > r.size {
		t.Errorf("a real folder has %+v", r)
	}
}

func TestANodeIsUnfitUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes, free atomic.Int64
		w := NewWatch(func() { changes.Add(1) })
		w.roomAt = func(path string) room {
			if path == "/scratch" {
				return room{free: free.Load(), size: 8 * mb}
			}
			return room{free: mb, size: 8 * mb}
		}
		if w.Look("/spool") || w.Trouble() != "" {
			t.Fatal("a disk with room is taken for full")
		}
		if !w.Look("/spool", "/scratch") {
			t.Fatal("the full disk is missed")
		}
		time.Sleep(time.Minute + lookEvery/2)
		if got, want := w.Trouble(), "the file system of /scratch is full"; got != want {
			t.Errorf("the trouble is %q, want %q", got, want)
		}
		free.Store(mb)
		if !w.Look("/scratch") {
			t.Error("a start that failed just before there was room counts against the node")
		}
		time.Sleep(lookEvery)
		if w.Trouble() != "" || changes.Load() != 2 {
			t.Errorf("with room again, the trouble is %q after %d changes", w.Trouble(), changes.Load())
		}
	})
}

func TestWhoseFilesHaveFilledTheDisk(t *testing.T) {
	spool, tmp := t.TempDir(), t.TempDir()
	content := make([]byte, 2*mb)
	rand.Read(content) // a file system may compress
	if err := os.WriteFile(filepath.Join(tmp, "data"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(tmp, filepath.Join(spool, "link")); err != nil {
		t.Fatal(err)
	}
	full := room{size: 100 * mb}
	for _, c := range []struct {
		name        string
		folder      string
		freeAtStart int64
		left        room
		later       time.Duration
		blamed      bool
	}{
		{"took most of the room", tmp, 3 * mb, full, 0, true},
		{"there is room", tmp, 3 * mb, room{free: mb, size: 100 * mb}, 0, false},
		{"others took most", tmp, 50 * mb, full, 0, false},
		{"at rest", tmp, 3 * mb, full, time.Minute, false},
		{"small on a disk that was full", tmp, 0, room{size: 1 << 40}, 0, false},
		{"only a link", spool, 0, full, 0, false},
		{"no folder", filepath.Join(tmp, "gone"), 0, full, 0, false},
	} {
		s := Scratch{spool: spool, pids: noProcess, folders: []string{c.folder}, mostFree: c.freeAtStart}
		if size := s.filling(c.left, time.Now().Add(c.later)); (size > 0) != c.blamed {
			t.Errorf("%s: blamed for %d bytes", c.name, size)
		}
	}

	s := Scratch{spool: spool, pids: noProcess, folders: []string{tmp}, mostFree: 3 * mb}
	s.filling(room{free: 50 * mb, size: 100 * mb}, time.Now())
	if s.filling(full, time.Now()) > 0 {
		t.Error("a job is blamed though others have freed room since its start, and taken most of it")
	}

	for fillers, want := range map[int64]time.Duration{3: lately, 7: 2 * lately, 15: 3 * lately, 20: time.Minute} {
		one := Scratch{spool: spool, pids: noProcess, folders: []string{tmp}, mostFree: fillers * 2 * mb}
		var waited time.Duration
		for now := time.Now(); waited < time.Minute && one.filling(full, now.Add(waited)) == 0; {
			waited += lately / 2
		}
		if waited != want {
			t.Errorf("one of %d equal fillers is spared for %v, want %v", fillers, waited, want)
		}
	}

	done := Scratch{spool: spool, pids: noProcess, folders: []string{tmp}, mostFree: 10 * mb}
	done.filling(room{free: 8 * mb, size: 100 * mb}, time.Now())
	if done.filling(full, time.Now()) > 0 || done.filling(full, time.Now().Add(time.Minute)) > 0 {
		t.Error("a job with a fifth of the room is blamed, though it finished writing while there was more")
	}

	if err := os.WriteFile(filepath.Join(tmp, "checkpoint"), content[:mb], 0o600); err != nil {
		t.Fatal(err)
	}
	s.folders = []string{spool}
	s.remove(10 * mb)
	if left, _ := os.ReadDir(tmp); len(left) != 2 {
		t.Error("a file behind a link was removed")
	}
	s.folders = []string{tmp}
	s.remove(mb / 2)
	if left, err := os.ReadDir(tmp); err != nil || len(left) != 1 || left[0].Name() != "checkpoint" {
		t.Errorf("the folder has %v, %v, want only the smaller file", left, err)
	}
}

func TestOnlyFilesMadeSinceTheStartAreTheJobs(t *testing.T) {
	tmp := t.TempDir()
	input := filepath.Join(tmp, "input")
	s := NewScratch(tmp, noProcess, tmp)
	if err := os.WriteFile(input, []byte("data"), 0o600); err != nil {
		t.Fatal(err)
	}
	if s.predates(input) {
		t.Error("a file made just after the start is taken for older")
	}
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, input, 0, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		t.Skip("this file system keeps no times of birth")
	}
	s.began = time.Now().Add(time.Minute)
	s.remove(mb)
	if size, _ := s.measure(); size != 0 {
		t.Errorf("an older file counts for %d bytes", size)
	}
	if _, err := os.Stat(input); err != nil {
		t.Errorf("an older file was removed: %v", err)
	}
}

func TestAnOpenFileWithoutANameCountsOnce(t *testing.T) {
	tmp := t.TempDir()
	s := NewScratch(tmp, func() []int { return []int{os.Getpid(), os.Getpid()} }, tmp)
	f, err := os.CreateTemp(tmp, "")
	if err != nil {
		t.Fatal(err)
	}
	content := make([]byte, 2*mb)
	rand.Read(content)
	_, err = f.Write(content)
	if err := errors.Join(err, os.Remove(f.Name())); err != nil {
		t.Fatal(err)
	}
	if size, written := s.measure(); size < 2*mb || size > 3*mb || written.IsZero() {
		t.Errorf("it counts for %d bytes, written at %v", size, written)
	}
	f.Close()
	if size, _ := s.measure(); size > mb {
		t.Errorf("once closed, it counts for %d bytes", size)
	}
}
