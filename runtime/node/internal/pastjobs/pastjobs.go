// Package pastjobs is a node's record of the jobs that have run on it. A server that is restored from
// a backup learns from it what has happened since, and one that has lost its state which numbers are used.
package pastjobs

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	pagesDir = "ledger"
	// pageSuffix has the version of the format: one job as JSON on each line.
	pageSuffix = ".v1.jsonl"
	// A page is removed whole, so it is closed at this size or age.
	pageSize = 8 << 20
	pageAge  = 24 * time.Hour
	// maxSize is some 200,000 jobs.
	maxSize = 256 << 20
)

// Record is kept in pages of one file each. They are not synced: they are needed only when it is the server that has failed.
type Record struct {
	dir, numberPath string

	mu       sync.Mutex
	page     *os.File
	storeTag string
	opened   time.Time
	size     int
	number   usedNumber // as last written to numberFile
}

// Open makes the record's folder in the mom's state folder.
func Open(state string) (*Record, error) {
	r := &Record{dir: filepath.Join(state, pagesDir), numberPath: filepath.Join(state, numberFile)}
	return r, os.MkdirAll(r.dir, 0o700)
}

// Add records a job of the store with that tag.
func (r *Record) Add(storeTag string, j *job.Job) error {
	return errors.Join(r.noteNumber(storeTag, j.ID.Number()), r.addToPage(storeTag, j))
}

func (r *Record) addToPage(storeTag string, j *job.Job) (err error) {
	line, err := json.Marshal(j)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.page == nil || r.storeTag != storeTag || r.size > pageSize || time.Since(r.opened) > pageAge {
		r.page.Close()
		r.storeTag = storeTag
		r.opened = time.Now()
		r.size = 0
		name := fmt.Sprintf("%020d.%s%s", r.opened.UnixNano(), storeTag, pageSuffix)
		if r.page, err = os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	n, err := r.page.Write(append([]byte{'\n'}, line...)) // the line before may be torn
	r.size += n
	return err
}

// Prune removes the pages last written before a time, and the oldest of the rest beyond maxSize.
func (r *Record) Prune(before time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	pages, err := os.ReadDir(r.dir)
	var total int64
	for _, page := range slices.Backward(pages) {
		info, statErr := page.Info()
		if statErr != nil {
			continue
		}
		newest := total == 0
		total += info.Size()
		if total <= maxSize && !info.ModTime().Before(before) {
			continue
		}
		err = errors.Join(err, os.Remove(filepath.Join(r.dir, page.Name())))
		if newest { // nothing more may be added to it
			r.opened = time.Time{}
		}
	}
	return err
}

// Read passes on a store's jobs that changed since a time, oldest first.
func (r *Record) Read(storeTag string, since time.Time, each func(*job.Job) error) error {
	pages, err := os.ReadDir(r.dir)
	for _, page := range pages {
		if err == nil && strings.HasSuffix(page.Name(), "."+storeTag+pageSuffix) {
			err = readPage(filepath.Join(r.dir, page.Name()), since, each)
		}
	}
	return err
}

func readPage(path string, since time.Time, each func(*job.Job) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, link.MaxOrder)
	for lines.Scan() {
		if j := new(job.Job); json.Unmarshal(lines.Bytes(), j) == nil && !j.Modified.Before(since) {
			if err := each(j); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}
