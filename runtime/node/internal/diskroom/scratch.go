package diskroom

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// lately is longer than the time between two of a supervisor's checks.
	lately = 10 * time.Second
	// mostHalvings spares a job with less than a sixteenth of the room, however long the disk is full.
	mostHalvings = 3
)

// Scratch tells whether one job's temporary files have filled the disk of the spool, where other jobs' output goes.
type Scratch struct {
	spool   string
	folders []string
	// began is by the coarse clock that stamps files.
	began time.Time
	// mostFree is the most room that has been seen since then.
	mostFree int64
	// roomSeen is the last check that found room, and fullSince the first after it that found none, or zero.
	roomSeen, fullSince time.Time
	pids                func() []int
}

// NewScratch is for a job that is about to start. Its folders may be on any file system.
func NewScratch(spool string, pids func() []int, folders ...string) Scratch {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // every Linux has it
	return Scratch{spool: spool, folders: folders, pids: pids, began: time.Unix(now.Unix()), mostFree: roomAt(spool).free}
}

// Filling is the size of the job's files if they have filled the disk, and otherwise 0.
func (s *Scratch) Filling() int64 { return s.filling(roomAt(s.spool), time.Now()) }

// filling blames a job that has taken half of the most room that it has seen, and that wrote as the disk became full.
// That spares a neighbour whose files are small, or large but at rest. Several jobs may have filled it together, so
// for one that has written since there was last room, the share halves while it stays full. A larger filler goes first.
func (s *Scratch) filling(left room, now time.Time) int64 {
	s.mostFree = max(s.mostFree, left.free)
	if !left.outOfSpace() {
		s.roomSeen = now
		s.fullSince = time.Time{}
		return 0
	}
	if s.fullSince.IsZero() {
		s.fullSince = now
	}
	size, written := s.measure()
	share := (s.mostFree - left.free) / 2
	if written.After(s.roomSeen) {
		share >>= min(now.Sub(s.fullSince)/lately, mostHalvings)
	}
	if size <= left.negligible() || size < share || s.fullSince.Sub(written) > lately {
		return 0
	}
	return size
}

func (s *Scratch) measure() (size int64, written time.Time) {
	size, written = s.measureUnlinked(s.pids())
	s.eachFile(func(_ string, info fs.FileInfo) {
		size += taken(info)
		written = later(written, info.ModTime())
	})
	return size, written
}

// taken divides a file's room among its names.
func taken(info fs.FileInfo) int64 {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Blocks * 512 / max(1, int64(stat.Nlink))
}

// MakeRoom removes the largest files, and only as many as it must, since an epilogue may save the others.
// It needs the rights of the job's owner and no more, since they can redirect a path.
func (s *Scratch) MakeRoom() { s.remove(roomAt(s.spool).lacking()) }

func (s *Scratch) remove(amount int64) {
	type file struct {
		path string
		size int64
	}
	var files []file
	s.eachFile(func(path string, info fs.FileInfo) { files = append(files, file{path, taken(info)}) })
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(b.size, a.size) })
	for _, f := range files {
		if amount <= 0 {
			return
		}
		err := os.Remove(f.path)
		if err == nil { // or else it goes with the folder
			amount -= f.size
		}
	}
}

// predates is true of a file that the job has moved or linked into its folders, which took no room.
func (s *Scratch) predates(path string) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat)
	return err == nil && s.bornEarlier(&stat)
}

func (s *Scratch) bornEarlier(stat *unix.Statx_t) bool {
	return stat.Mask&unix.STATX_BTIME != 0 && timeOf(stat.Btime).Before(s.began)
}

// eachFile visits the regular files that the job has made on the spool's disk. They may change meanwhile.
func (s *Scratch) eachFile(visit func(path string, info fs.FileInfo)) {
	var spool syscall.Stat_t
	if syscall.Stat(s.spool, &spool) != nil {
		return
	}
	step := func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		onSpool := info.Sys().(*syscall.Stat_t).Dev == spool.Dev
		if !onSpool && entry.IsDir() {
			return fs.SkipDir
		}
		if onSpool && info.Mode().IsRegular() && !s.predates(path) {
			visit(path, info)
		}
		return nil
	}
	for _, folder := range s.folders {
		_ = filepath.WalkDir(folder, step) // step returns no error
	}
}
