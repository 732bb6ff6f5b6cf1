package mom

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

const (
	// pageSuffix has the version of the format: one job as JSON on each line.
	pageSuffix = ".v1.jsonl"
	// A page is removed whole, so it is closed at this size or age.
	pageSize = 8 << 20
	pageAge  = 24 * time.Hour
	// ledgerSize is some 200,000 jobs.
	ledgerSize = 256 << 20
)

// ledger is the jobs that have run here, from which a server restored from a backup learns what
// has happened since. It is not synced: it is needed only when it is the server that has failed.
type ledger struct {
	dir string

	mu       sync.Mutex
	page     *os.File
	storeTag string
	opened   time.Time
	size     int
	number   usedNumber // as last written to numberFile
}

func (l *ledger) add(storeTag string, j *job.Job) (err error) {
	line, err := json.Marshal(j)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.page == nil || l.storeTag != storeTag || l.size > pageSize || time.Since(l.opened) > pageAge {
		l.page.Close()
		l.storeTag, l.opened, l.size = storeTag, time.Now(), 0
		name := fmt.Sprintf("%020d.%s%s", l.opened.UnixNano(), storeTag, pageSuffix)
		if l.page, err = os.OpenFile(filepath.Join(l.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	n, err := l.page.Write(append([]byte{'\n'}, line...)) // the line before may be torn
	l.size += n
	return err
}

// prune removes the pages last written before a time, and the oldest of the rest beyond the ledger's size.
func (l *ledger) prune(before time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	pages, err := os.ReadDir(l.dir)
	var total int64
	for _, page := range slices.Backward(pages) {
		if info, statErr := page.Info(); statErr == nil {
			if total += info.Size(); total > ledgerSize || info.ModTime().Before(before) {
				err = errors.Join(err, os.Remove(filepath.Join(l.dir, page.Name())))
				if total == info.Size() { // the newest, to which nothing more may be added
					l.opened = time.Time{}
				}
			}
		}
	}
	return err
}

// read passes on a store's jobs that changed since a time, oldest first.
func (l *ledger) read(storeTag string, since time.Time, each func(*job.Job) error) error {
	pages, err := os.ReadDir(l.dir)
	for _, page := range pages {
		if err == nil && strings.HasSuffix(page.Name(), "."+storeTag+pageSuffix) {
			err = readPage(filepath.Join(l.dir, page.Name()), since, each)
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

func (m *mom) keep(storeTag string, j *job.Job) {
	if j == nil {
		return
	}
	m.keepNumber(storeTag, j.ID.Number())
	if err := m.ledger.add(storeTag, j); err != nil {
		m.Log.Error().Err(err).Stringer("job", j.ID).Msg("cannot add to the ledger")
	}
}

// recall tells a restored server of the jobs that have ended here since its backup, then of those that have not.
func (m *mom) recall(c *link.Conn, w link.Welcome) error {
	storeTag := runfolder.StoreTag(w.Store)
	send := func(r link.Recalled) error {
		_ = c.SetWriteDeadline(time.Now().Add(greetTimeout)) // the write reports a closed connection
		return link.Send(c, link.Report{Recalled: &r})
	}
	// The runs are listed first, because one that leaves the list is in the ledger by then.
	var rest []func() link.Recalled
	m.mu.Lock()
	for _, r := range m.runs {
		if script, kept := r.script, r.kept; r.storeTag == storeTag && kept != nil {
			rest = append(rest, func() link.Recalled { return link.Recalled{Job: kept} })
		} else if r.storeTag == storeTag && !r.forgotten && r.order != nil {
			rest = append(rest, func() link.Recalled { return recalled(r.order, script) })
		}
	}
	m.mu.Unlock()
	err := m.ledger.read(storeTag, w.RecallSince, func(j *job.Job) error { return send(link.Recalled{Job: j}) })
	for _, next := range rest {
		if err == nil {
			err = send(next())
		}
	}
	return err
}

// recalled has a payload only if this node has all of it, since the job may be run again from it.
func recalled(o *runfolder.Order, script []byte) link.Recalled {
	if script == nil && !o.Job.Interactive {
		f, info, err := transfer.OpenRegular(o.Folder.File(runfolder.Script))
		if err != nil {
			return link.Recalled{Job: o.Job}
		}
		defer f.Close()
		// The file is the owner's, who may have made it any size.
		if script, err = io.ReadAll(io.LimitReader(f, job.MaxScript)); err != nil || info.Size() > job.MaxScript {
			return link.Recalled{Job: o.Job}
		}
	}
	p := &o.Payload
	return link.Recalled{Job: o.Job, Payload: &job.Payload{Script: script, Variables: p.Variables, Arguments: p.Arguments, SubmitArgs: p.SubmitArgs}}
}
