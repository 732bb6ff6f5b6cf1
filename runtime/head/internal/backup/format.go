// Package backup writes a running server's state to one file, restores it to a stopped server, and repairs a damaged store.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
)

// A backup is a gzipped tar of backup.json, then records/KEY for each record, then accounting/DAY for each file.
const (
	format        = 1
	infoFile      = "backup.json"
	recordsDir    = "records/"
	accountingDir = statedir.AccountingDir + "/"
)

// Info describes a backup.
type Info struct {
	Format   int       `json:"format"`
	Release  string    `json:"release"`
	Cluster  string    `json:"cluster"`
	Revision int64     `json:"revision"`
	Time     time.Time `json:"time"`
}

// recordSuffix keeps a key that ends in a slash from looking like a folder.
const recordSuffix = ".record"

// read visits each entry after the head, and checks the whole against its checksum.
func read(r io.Reader, visit func(name string, content io.Reader) error) (info Info, err error) {
	damaged := func(err error) (Info, error) {
		return info, fmt.Errorf("this is not a whole Torsion backup: %w", err)
	}
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return damaged(err)
	}
	archive := tar.NewReader(zipped)
	if first, err := archive.Next(); err != nil || first.Name != infoFile {
		return damaged(errors.New("it does not begin with " + infoFile))
	}
	if err := json.NewDecoder(io.LimitReader(archive, 1<<20)).Decode(&info); err != nil {
		return damaged(err)
	}
	if info.Format > format {
		return info, fmt.Errorf("the backup has format %d, and this release reads up to %d: use release %s", info.Format, format, info.Release)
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

// Check reads a backup to its end, and says what it is or why it cannot be restored.
func Check(r io.Reader) (Info, error) {
	return read(r, func(string, io.Reader) error { return nil })
}
