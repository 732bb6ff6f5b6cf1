// Package outputs remembers which jobs have lately delivered to which files. File times are too coarse to say
// whether text arrived just before a submission or just after it, but the server has seen both happen.
package outputs

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

const (
	// remembered is the least number of files whose last delivery is known.
	remembered = 1 << 15
	// perAttempt is standard output and error.
	perAttempt = 2
)

// History is kept in memory only. The zero value is empty.
type History struct {
	open map[link.Key]delivery
	// writers is the open deliveries to each file.
	writers map[link.FileID]map[link.Key]bool
	// recent and older say when the last delivery to a file ended, in Unix nanoseconds. older goes when recent is full.
	recent, older map[link.FileID]int64
	// recentSince is when recent was begun. Deliveries that ended before knownSince may be forgotten.
	recentSince, knownSince time.Time
}

// Since is a history that knows nothing of what was delivered before then.
func Since(then time.Time) History { return History{recentSince: then, knownSince: then} }

type delivery struct {
	files []link.OutputFile
	began time.Time
}

// Begin notes that an attempt may write to the files from now on. It may be repeated.
func (h *History) Begin(key link.Key, files []link.OutputFile, now time.Time) {
	_, begun := h.open[key]
	if begun || len(files) == 0 || len(files) > perAttempt {
		return
	}
	if h.open == nil {
		h.open = map[link.Key]delivery{}
		h.writers = map[link.FileID]map[link.Key]bool{}
	}
	h.open[key] = delivery{files: slices.Clone(files), began: now}
	for _, f := range files {
		if h.writers[f.ID] == nil {
			h.writers[f.ID] = map[link.Key]bool{}
		}
		h.writers[f.ID][key] = true
	}
}

// End notes that an attempt writes no more.
func (h *History) End(key link.Key, now time.Time) {
	for _, f := range h.open[key].files {
		delete(h.writers[f.ID], key)
		if len(h.writers[f.ID]) == 0 {
			delete(h.writers, f.ID)
		}
		if len(h.recent) >= remembered {
			h.older, h.knownSince = h.recent, h.recentSince
			h.recent, h.recentSince = nil, now
		}
		if h.recent == nil {
			h.recent = map[link.FileID]int64{}
		}
		h.recent[f.ID] = now.UnixNano()
	}
	delete(h.open, key)
}

// Contested lists the files in which an attempt's mom saw text that another may have delivered since the submission.
// In doubt a file is contested, so that its text is kept.
func (h *History) Contested(key link.Key, submitted time.Time) []link.FileID {
	var contested []link.FileID
	for _, f := range h.open[key].files {
		if f.Seen == 0 {
			continue
		}
		endedSince := max(h.recent[f.ID], h.older[f.ID]) >= submitted.UnixNano()
		if endedSince || submitted.Before(h.knownSince) || h.otherBeganBy(key, f.ID, submitted.Add(f.Seen)) {
			contested = append(contested, f.ID)
		}
	}
	return contested
}

func (h *History) otherBeganBy(key link.Key, file link.FileID, then time.Time) bool {
	for other := range h.writers[file] {
		if other != key && !h.open[other].began.After(then) {
			return true
		}
	}
	return false
}
