package accounting

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// Entry is a record with the key under which the store holds it until it is safely in a file.
type Entry struct {
	Key string
	Record
}

// Files appends records to the daily files, each exactly once. A record is
// committed to the store with the change that it describes, and removed from
// there only after Sync has seen it in a file; so neither a crash nor a log
// rotator can lose or double one.
type Files struct {
	dir string

	mu       sync.Mutex
	unsynced []Entry // in the order of their keys
	// unwritten is those of unsynced that are in no file, after a crash or a failed write.
	unwritten []Entry
	// failed leaves the next try to Sync, so that a full disk does not slow every commit.
	failed bool
}

// Open takes the entries that the store still holds.
func Open(dir string, held []Entry) (*Files, error) {
	f := &Files{dir: dir, unsynced: held}
	if len(held) > 0 {
		f.unwritten = f.missing(f.compare(held), f.lastWritten(held))
	}
	return f, os.MkdirAll(dir, 0o700)
}

// Append writes entries without waiting for the disk. After a failure, Sync makes up for it.
func (f *Files) Append(entries []Entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsynced = append(f.unsynced, entries...)
	f.unwritten = append(f.unwritten, entries...)
	if f.failed {
		return nil
	}
	return f.flush()
}

// Sync puts what was appended on disk, and returns the last key that the store may drop, if any.
func (f *Files) Sync() (lastKey string, err error) {
	f.mu.Lock()
	err = f.flush()
	written := slices.Clip(f.unsynced)
	if err != nil || len(written) == 0 {
		f.mu.Unlock()
		return "", err
	}
	gaps := f.compare(written)
	f.mu.Unlock()

	// What is appended while a rotator compresses or copies a file is gone with the original.
	lastKey = written[len(written)-1].Key
	if err := f.writeAgain(f.missing(gaps, lastKey)); err != nil {
		return "", err
	}
	for day := range byDay(written) {
		if err := syncFile(filepath.Join(f.dir, day)); err != nil {
			return "", err
		}
	}
	if err := durable.SyncDir(f.dir); err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsynced = slices.Clone(f.unsynced[len(written):])
	return lastKey, nil
}

func (f *Files) writeAgain(entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unwritten = append(f.unwritten, entries...)
	return f.flush()
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) { // rotated meanwhile
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// flush writes the unwritten entries.
func (f *Files) flush() (err error) {
	if len(f.unwritten) == 0 {
		return nil
	}
	days := byDay(f.unwritten)
	f.unwritten = nil
	for day, entries := range days {
		n, dayErr := appendTo(filepath.Join(f.dir, day), textOf(entries))
		for len(entries) > 0 && n >= len(entries[0].Line) {
			n -= len(entries[0].Line)
			entries = entries[1:]
		}
		f.unwritten = append(f.unwritten, entries...)
		err = errors.Join(err, dayErr)
	}
	f.failed = len(f.unwritten) > 0
	if !f.failed {
		f.noteWritten(f.unsynced[len(f.unsynced)-1].Key)
	}
	return err
}

func byDay(entries []Entry) map[string][]Entry {
	days := map[string][]Entry{}
	for _, e := range entries {
		days[e.Day] = append(days[e.Day], e)
	}
	return days
}

func textOf(entries []Entry) []byte {
	size := 0
	for _, e := range entries {
		size += len(e.Line)
	}
	text := make([]byte, 0, size)
	for _, e := range entries {
		text = append(text, e.Line...)
	}
	return text
}

// appendTo returns how much of the text the file now has.
func appendTo(path string, text []byte) (int, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	statedir.ShareIfNew(file)
	had, err := mendLastLine(file, text)
	n := 0
	if err == nil {
		n, err = file.Write(text[had:])
	}
	return had + n, errors.Join(err, file.Close())
}

// mendLastLine prepares a file whose last line may be torn. If that line is the beginning
// of the text, it returns its length, so that it is completed. Any other line it ends.
func mendLastLine(file *os.File, text []byte) (int, error) {
	last, _, err := readTail(file, 1)
	if err != nil || len(last) == 0 || last[0] == '\n' {
		return 0, err
	}
	// A power cut can leave zeros in place of what was not synced.
	const maxZeros = 16 << 20
	tail, size, err := readTail(file, len(text)+maxZeros)
	if err != nil {
		return 0, err
	}
	kept := bytes.TrimRight(tail, "\x00")
	if len(kept) < len(tail) {
		if err := file.Truncate(size - int64(len(tail)-len(kept))); err != nil {
			return 0, err
		}
	}
	torn := kept[bytes.LastIndexByte(kept, '\n')+1:]
	if bytes.HasPrefix(text, torn) {
		return len(torn), nil
	}
	_, err = file.WriteString("\n")
	return 0, err
}

// readTail reads up to n bytes at the end of a file.
func readTail(file *os.File, n int) (tail []byte, size int64, err error) {
	size, err = file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, 0, err
	}
	tail = make([]byte, min(size, int64(n)))
	_, err = file.ReadAt(tail, size-int64(len(tail)))
	return tail, size, err
}
