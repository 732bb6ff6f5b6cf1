package diskroom

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lately is longer than the time between two of a supervisor's checks.
const lately = 10 * time.Second

// Scratch tells whether one job's temporary files have filled the disk of the spool, where other jobs' output goes.
type Scratch struct {
	spool   string
	folders []string
	atStart room
}

// NewScratch is for a job that is about to start. Its folders may be on any file system.
func NewScratch(spool string, folders ...string) Scratch {
	return Scratch{spool: spool, folders: folders, atStart: roomAt(spool)}
}

// Filling is the size of the job's files if they have filled the disk, and otherwise 0.
func (s Scratch) Filling() int64 { return s.filling(roomAt(s.spool), time.Now()) }

// filling blames a job that has taken at least half of what has gone since its start, and that
// has lately written. That spares a neighbour whose files are small, or large but at rest.
func (s Scratch) filling(left room, now time.Time) int64 {
	if !left.outOfSpace() {
		return 0
	}
	size, written := s.measure()
	if size <= left.negligible() || size < (s.atStart.free-left.free)/2 || now.Sub(written) > lately {
		return 0
	}
	return size
}

func (s Scratch) measure() (size int64, written time.Time) {
	s.eachFile(func(_ string, info fs.FileInfo) {
		stat := info.Sys().(*syscall.Stat_t)
		// A file with several names may be a link to one that takes no new room.
		size += stat.Blocks * 512 / max(1, int64(stat.Nlink))
		if info.ModTime().After(written) {
			written = info.ModTime()
		}
	})
	return size, written
}

// Empty removes the files that it can. It needs the rights of the job's owner and no more, since they can redirect a path.
func (s Scratch) Empty() {
	s.eachFile(func(path string, _ fs.FileInfo) { _ = os.Remove(path) }) // the rest goes with the folder
}

// eachFile visits the job's regular files on the spool's disk. They may change meanwhile.
func (s Scratch) eachFile(visit func(path string, info fs.FileInfo)) {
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
		if onSpool && info.Mode().IsRegular() {
			visit(path, info)
		}
		return nil
	}
	for _, folder := range s.folders {
		_ = filepath.WalkDir(folder, step) // step returns no error
	}
}
