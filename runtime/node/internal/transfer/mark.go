package transfer

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/filestate"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// fineTick is the longest step of the kernel's clock for file times.
const fineTick = 10 * time.Millisecond

// Mark tells one state of a file from another. The zero value matches no file.
type Mark struct {
	Inode uint64 `json:"inode"`
	Size  int64  `json:"size"`
	// Changed is the ctime in nanoseconds, which no program can set back as it can the mtime.
	Changed int64 `json:"changed"`
}

func markOf(info fs.FileInfo) Mark {
	return Mark{Inode: inode(info), Size: info.Size(), Changed: filestate.Changed(info)}
}

// Found is the state of an output's file. It is zero if the file is missing, empty or not regular.
type Found struct {
	Mark
	// Age is the time since the last change, by the file system's own clock, give or take a Tick.
	// Only such spans of time pass between hosts, so their clocks need not agree.
	Age time.Duration `json:"age"`
	// State is given only by a look.
	State job.FileState `json:"state,omitzero"`
}

// OlderThan reports whether the file's times prove that it has not changed for so long.
func (f Found) OlderThan(age time.Duration) bool { return f.Size > 0 && f.Age-f.Tick() > age }

// Tick is the step of the file's times: some file systems keep only seconds.
func (f Found) Tick() time.Duration {
	if f.Changed%int64(time.Second) == 0 {
		return time.Second
	}
	return fineTick
}

func describe(path string, info fs.FileInfo) Found {
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return Found{}
	}
	mark := markOf(info)
	return Found{Mark: mark, Age: time.Duration(clockOf(path) - mark.Changed)}
}

// clockOf is the ctime that a change to the file would get now, which on NFS is the file server's.
// Where no file can be made beside it, this host's clock has to do.
func clockOf(path string) int64 {
	probe, err := os.CreateTemp(filepath.Dir(followLinks(path)), ".torsion-clock-*")
	if err != nil {
		return time.Now().UnixNano()
	}
	info, err := probe.Stat()
	probe.Close()
	_ = os.Remove(probe.Name()) // it is only litter
	if err != nil {
		return time.Now().UnixNano()
	}
	return markOf(info).Changed
}

// followLinks gives a file the same path however it is spelt, and whether or not it exists yet.
func followLinks(path string) string {
	const mostLinks = 40 // as in the kernel
	for range mostLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			break
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + "/" + target
		}
	}
	return path
}

// look returns a mark that any later change to the file will alter.
func look(path string) Found {
	info, err := filestate.Stat(path)
	if err != nil {
		return Found{}
	}
	found := describe(path, info)
	if found.Size == 0 {
		return found
	}
	if found.Age < found.Tick() {
		time.Sleep(found.Tick()) // a change within the same tick would get the same time
	}
	found.State = filestate.Of(path, info)
	return found
}

// emptyIfStill empties a file, unless it has changed since the mark or a running job writes to it.
func emptyIfStill(f *os.File, mark Mark) error {
	info, err := f.Stat()
	if err != nil || markOf(info) != mark || inUse(f) {
		return err
	}
	return f.Truncate(0)
}
