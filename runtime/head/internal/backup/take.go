package backup

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// snapshot is the store and the accounting files as they were between two commits.
type snapshot struct {
	Info
	records         store.Reader
	release         func()
	accountingFiles []fs.FileInfo
}

// Source is the running server that backups are taken of.
type Source struct {
	Loop     *loop.Loop
	Store    store.Store
	StateDir statedir.Dir
	// Host is this machine's declared name.
	Host string
}

// Take writes a backup to a file, so that a slow reader cannot hold the store's snapshot.
// The file holds secrets, so it has no name. The caller closes it.
func (s Source) Take() (*os.File, error) {
	file, err := os.CreateTemp(string(s.StateDir), "backup-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := s.Write(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// File is where a backup is written, from the start again if need be.
type File interface {
	io.WriteSeeker
	Truncate(size int64) error
}

// Write writes a backup to the file.
func (s Source) Write(file File) (err error) {
	for range tries {
		err = s.writeOnce(file)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
			break
		}
	}
	return err
}

// tries is how often a backup begins anew because a rotator has removed or truncated an accounting file under it.
const tries = 3

func (s Source) writeOnce(file File) error {
	_, err := file.Seek(0, io.SeekStart)
	if err := errors.Join(err, file.Truncate(0)); err != nil {
		return err
	}
	var m snapshot
	if failure := s.Loop.BetweenCommits(func() { m, err = s.takeSnapshot() }); failure != nil {
		return failure
	}
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10) // gzip writes a few hundred bytes at a time
	err = s.write(buffered, m)
	m.release()
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func (s Source) takeSnapshot() (m snapshot, err error) {
	v := s.Loop.View()
	m.Info = Info{format, release.Version, v.Name(), v.Settings.Revision, time.Now()}
	entries, err := os.ReadDir(s.StateDir.Accounting())
	if err != nil {
		return m, err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			m.accountingFiles = append(m.accountingFiles, info)
		}
	}
	m.records, m.release, err = s.Store.Snapshot()
	return m, err
}

func (s Source) write(w io.Writer, m snapshot) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // a valid level
	archive := tar.NewWriter(zipped)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: m.Time.Truncate(time.Second)})
	}
	add := func(name string, data []byte) error {
		if err := begin(name, int64(len(data))); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	head, err := json.Marshal(m.Info)
	carried, carryErr := records.InBackup(m.records, s.Host)
	if err := errors.Join(err, carryErr, add(infoFile, head)); err != nil {
		return err
	}
	if err := m.records.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		if !carried(key) {
			return nil
		}
		return add(recordsDir+key+recordSuffix, value)
	}); err != nil {
		return err
	}
	for _, info := range m.accountingFiles {
		file, err := os.Open(filepath.Join(s.StateDir.Accounting(), info.Name()))
		if err != nil {
			return err
		}
		err = begin(accountingDir+info.Name(), info.Size())
		if err == nil {
			_, err = io.CopyN(archive, file, info.Size())
		}
		err = errors.Join(err, file.Close())
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
