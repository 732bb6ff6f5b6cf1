package runfolder

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Reserve is what a supervisor keeps from a short attempt for its next: the control socket, and a TMPDIR that was never
// touched. They wait beside the run folders. Moving them spares the file system two new inodes for each job, which
// on ext4 without a journal cost the more, the more it has lately freed. The zero value has nothing.
type Reserve struct {
	control             *net.UnixListener
	controlPath, tmpDir string
	// tmpParent is where tmpDir was made, and so whose ACL and label it has.
	tmpParent string
}

// reservePath is a name that a later mom takes for litter.
func reservePath(beside Folder, what string) string {
	return filepath.Join(filepath.Dir(string(beside)), draftPrefix+what+"-"+strconv.Itoa(os.Getpid()))
}

// KeepControl takes the socket out of a claim, on which nothing may be accepting any more.
func (r *Reserve) KeepControl(f Folder, c *Claim) {
	path := reservePath(f, socketFile)
	if unix.Rename(f.File(socketFile), path) != nil { // the next claim makes its own
		return
	}
	r.control = c.Control
	r.controlPath = path
	c.Control = nil
}

// takeControl moves the socket into a folder. It returns nil if there is none to move.
func (r *Reserve) takeControl(to Folder) *net.UnixListener {
	if r.control == nil {
		return nil
	}
	control := r.control
	r.control = nil
	if control.SetDeadline(time.Time{}) != nil || unix.Rename(r.controlPath, to.File(socketFile)) != nil {
		control.Close()
		return nil
	}
	r.controlPath = ""
	return control
}

// MakeTmpDir makes an empty folder, or puts the reserve's there. Like Mkdir, it fails if the name is taken.
func (r *Reserve) MakeTmpDir(path string) error {
	if r.tmpDir != "" && r.tmpParent == filepath.Dir(path) && moveToNew(r.tmpDir, path) == nil {
		r.tmpDir = ""
		return unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, unix.AT_SYMLINK_NOFOLLOW) // cleaners of /tmp go by its age
	}
	r.dropTmpDir()
	return os.Mkdir(path, 0o700)
}

// KeepTmpDir takes an attempt's TMPDIR away, if that is empty and still as it was made. It reports whether it has.
func (r *Reserve) KeepTmpDir(f Folder, path string, made unix.Stat_t) bool {
	kept := reservePath(f, "tmp")
	if !untouched(path, made) || moveToNew(path, kept) != nil {
		return false
	}
	r.tmpDir = kept
	r.tmpParent = filepath.Dir(path)
	return true
}

func moveToNew(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}

// untouched does not go by the ctime alone, which may be too coarse for a quick job.
func untouched(path string, made unix.Stat_t) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	var now unix.Stat_t
	if unix.Fstat(fd, &now) != nil || now.Dev != made.Dev || now.Ino != made.Ino || now.Mode != made.Mode || now.Ctim != made.Ctim {
		return false
	}
	_, err = dir.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func (r *Reserve) dropTmpDir() {
	_ = os.RemoveAll(r.tmpDir) // or else the next mom does
	r.tmpDir = ""
}

// Discard removes what is kept.
func (r *Reserve) Discard() {
	if r.control != nil {
		r.control.Close()
	}
	_ = os.RemoveAll(r.controlPath) // or else the next mom does
	r.dropTmpDir()
}
