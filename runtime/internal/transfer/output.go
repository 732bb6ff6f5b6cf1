package transfer

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// syncEvery keeps each wait for the disk far shorter than a Stall.
const syncEvery = 64 << 20

// File is where the output goes on this host.
func (o Output) File() string {
	if isFolder(string(o.Path)) {
		return filepath.Join(string(o.Path), o.Name)
	}
	return string(o.Path) + o.Suffix
}

// present is the size of the output's file, or 0 if there is none.
func (o Output) present() int64 {
	if info, err := os.Stat(o.File()); err == nil {
		return info.Size()
	}
	return 0
}

// writeOutput leaves the same file however often it is tried.
func writeOutput(o Output, content io.Reader) (path string, err error) {
	path = o.File()
	keep := o.Keep
	if sameFile(path, string(o.After)) {
		keep = o.AfterEnd
	}
	f, err := OpenOutput(path, o.Mode, keep > 0)
	if err != nil {
		return path, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		_, err = io.CopyN(f, content, o.Size)
	case info.Size() > keep:
		if err = f.Truncate(keep); err != nil {
			break
		}
		fallthrough
	default:
		err = copySynced(f, content, o.Size)
	}
	return path, errors.Join(err, f.Close())
}

// copySynced returns once the bytes would survive a power cut, since the node removes its own next.
func copySynced(f *os.File, content io.Reader, size int64) error {
	for ; size > 0; size -= syncEvery {
		if _, err := io.CopyN(f, content, min(size, syncEvery)); err != nil {
			return err
		}
		// Some file systems cannot sync.
		if err := f.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	return nil
}

// sameFile sees through links and other spellings.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
