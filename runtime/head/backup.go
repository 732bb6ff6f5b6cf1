package head

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// A backup is a gzipped tar of backup.json, then records/KEY for each record, then accounting/DAY for each file.
const (
	backupFormat  = 1
	backupHead    = "backup.json"
	backupRecords = "records/"
	backupBooks   = accountingDir + "/"
)

// BackupInfo describes a backup.
type BackupInfo struct {
	Format   int       `json:"format"`
	Release  string    `json:"release"`
	Cluster  string    `json:"cluster"`
	Revision int64     `json:"revision"`
	Time     time.Time `json:"time"`
}

// moment is the store and the accounting files as they were between two commits.
type moment struct {
	BackupInfo
	records store.Reader
	release func()
	books   []fs.FileInfo
}

func (s *server) backup(w http.ResponseWriter, r request, _ *api.None) error {
	if err := r.caller.Require(access.Root, "take a backup"); err != nil {
		return err
	}
	// Through a file, so that a slow reader cannot hold the snapshot. It holds secrets, and has no name.
	file, err := os.CreateTemp(s.StateDir, "backup-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	for range backupTries {
		err = s.backUpTo(file)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
			break
		}
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/gzip")
	http.ServeContent(w, r.Request, "", time.Time{}, file)
	return nil
}

// backupTries is how often a backup begins anew because a rotator has removed or truncated an accounting file under it.
const backupTries = 3

func (s *server) backUpTo(file *os.File) error {
	_, err := file.Seek(0, io.SeekStart)
	if err := errors.Join(err, file.Truncate(0)); err != nil {
		return err
	}
	// Not s.do: if the store outgrows its mapping, the commit that follows waits for the snapshot's release.
	taken, failed := make(chan moment), make(chan error, 1)
	s.post(func(*state.State) {
		if m, err := s.takeMoment(); err != nil {
			failed <- err
		} else {
			taken <- m
		}
	})
	select {
	case m := <-taken:
		err = s.writeBackup(file, m)
		m.release()
	case err = <-failed:
	case <-s.stopped:
		err = stopping()
	}
	return err
}

func (s *server) takeMoment() (m moment, err error) {
	v := s.view.Load()
	m.BackupInfo = BackupInfo{backupFormat, release.Version, v.Name(), v.Settings.Revision, time.Now()}
	entries, err := os.ReadDir(filepath.Join(s.StateDir, accountingDir))
	if err != nil {
		return m, err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			m.books = append(m.books, info)
		}
	}
	m.records, m.release, err = s.store.Snapshot()
	return m, err
}

func (s *server) writeBackup(w io.Writer, m moment) error {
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
	head, err := json.Marshal(m.BackupInfo)
	carried, carryErr := records.InBackup(m.records, s.Host)
	if err := errors.Join(err, carryErr, add(backupHead, head)); err != nil {
		return err
	}
	if err := m.records.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		if !carried(key) {
			return nil
		}
		return add(backupRecords+key+recordSuffix, value)
	}); err != nil {
		return err
	}
	for _, info := range m.books {
		file, err := os.Open(filepath.Join(s.StateDir, accountingDir, info.Name()))
		if err != nil {
			return err
		}
		if err = begin(backupBooks+info.Name(), info.Size()); err == nil {
			_, err = io.CopyN(archive, file, info.Size())
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

// recordSuffix keeps a key that ends in a slash from looking like a folder.
const recordSuffix = ".record"

// readBackup visits each entry after the head, and checks the whole against its checksum.
func readBackup(r io.Reader, visit func(name string, content io.Reader) error) (info BackupInfo, err error) {
	damaged := func(err error) (BackupInfo, error) {
		return info, fmt.Errorf("this is not a whole Torsion backup: %w", err)
	}
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return damaged(err)
	}
	archive := tar.NewReader(zipped)
	if first, err := archive.Next(); err != nil || first.Name != backupHead {
		return damaged(errors.New("it does not begin with " + backupHead))
	}
	if err := json.NewDecoder(io.LimitReader(archive, 1<<20)).Decode(&info); err != nil {
		return damaged(err)
	}
	if info.Format > backupFormat {
		return info, fmt.Errorf("the backup has format %d, and this release reads up to %d: use release %s", info.Format, backupFormat, info.Release)
	}
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return damaged(err)
		}
		if err := visit(entry.Name, archive); err != nil {
			return info, err
		}
	}
	if _, err := io.Copy(io.Discard, zipped); err != nil {
		return damaged(err)
	}
	return info, nil
}

// CheckBackup reads a backup to its end, and says what it is or why it cannot be restored.
func CheckBackup(r io.Reader) (BackupInfo, error) {
	return readBackup(r, func(string, io.Reader) error { return nil })
}
