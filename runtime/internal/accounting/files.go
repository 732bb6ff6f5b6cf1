package accounting

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// Entry is a record with the key under which the store holds it until it is safely in a file.
type Entry struct {
	Key string
	Record
}

// Files appends records to the daily files, each exactly once. A record is
// committed to the store with the change that it describes, and removed from
// there only after Sync; so a crash can neither lose nor double one.
type Files struct {
	dir string

	mu       sync.Mutex
	unsynced []Entry
	// unsure is whether the files may hold only some of unsynced, after a crash or a failed write.
	unsure bool
}

// Open takes the entries that the store still holds.
func Open(dir string, held []Entry) (*Files, error) {
	return &Files{dir: dir, unsynced: held, unsure: len(held) > 0}, os.MkdirAll(dir, 0o700)
}

// Append writes entries without waiting for the disk. After a failure, a later call makes up for it.
func (f *Files) Append(entries []Entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsynced = append(f.unsynced, entries...)
	if f.unsure {
		entries = f.unsynced
	}
	var err error
	for day, text := range byDay(entries) {
		err = errors.Join(err, f.write(day, text))
	}
	f.unsure = err != nil
	return err
}

// Sync puts what was appended on disk, and returns the last key that the store may drop, if any.
func (f *Files) Sync() (lastKey string, err error) {
	if err := f.Append(nil); err != nil {
		return "", err
	}
	f.mu.Lock()
	written, unsure := slices.Clip(f.unsynced), f.unsure
	f.mu.Unlock()
	if len(written) == 0 || unsure {
		return "", nil
	}
	days := map[string]bool{}
	for _, e := range written {
		days[e.Day] = true
	}
	for day := range days {
		file, err := os.Open(filepath.Join(f.dir, day))
		if errors.Is(err, os.ErrNotExist) { // archived meanwhile
			continue
		} else if err != nil {
			return "", err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return "", err
		}
	}
	if err := durable.SyncDir(f.dir); err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsynced = slices.Clone(f.unsynced[len(written):])
	return written[len(written)-1].Key, nil
}

func byDay(entries []Entry) map[string][]byte {
	days, size := map[string][]byte{}, 0
	for _, e := range entries {
		size += len(e.Line)
	}
	for _, e := range entries {
		if days[e.Day] == nil {
			days[e.Day] = make([]byte, 0, size)
		}
		days[e.Day] = append(days[e.Day], e.Line...)
	}
	return days
}

func (f *Files) write(day string, text []byte) error {
	file, err := os.OpenFile(filepath.Join(f.dir, day), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if f.unsure {
		text, err = missing(file, text)
	}
	if err == nil {
		_, err = file.Write(text)
	}
	return errors.Join(err, file.Close())
}

// missing is the rest of text after the beginning of it that the file already ends with.
func missing(file *os.File, text []byte) ([]byte, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	tail := make([]byte, min(size, int64(len(text))))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	for !bytes.HasPrefix(text, tail) {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
	}
	return text[len(tail):], nil
}
