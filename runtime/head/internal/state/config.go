package state

import (
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	keptRevisions = 200
	// maxListed bounds the bytes of the changes, and of the dropped overrides, that the history shows for a revision.
	maxListed = 16 << 10
)

// ConfigView is what readers know of the configuration. It is copied with each
// View, so what it refers to must be replaced, never changed.
type ConfigView struct {
	records.ConfigHead
	Source api.Source
	Overlay
}

// Overlay is the overrides, and what they make of the files.
type Overlay struct {
	Overrides []spec.Override `json:"overrides"`
	InForce   *spec.Spec      `json:"inForce"`
	// Suspended overrides are not in force, but may come back with a later revision.
	Suspended []spec.Suspended `json:"suspended,omitempty"`
	// Retention is a longer keepHistory that files which may be half saved have lost.
	Retention Retention `json:"retention,omitzero"`
}

// Retention keeps finished jobs for a longer time than the configuration says, until a date.
type Retention struct {
	Keep  time.Duration `json:"keep"`
	Until time.Time     `json:"until"`
}

// loadConfig brings the last good revision into force, if there is one.
func (s *State) loadConfig(r store.Reader) (err error) {
	s.booked = map[*records.Booking]map[string]bool{}
	if err := s.loadDepartures(r); err != nil {
		return err
	}
	c := &s.Config
	c.ConfigHead, err = store.Get[records.ConfigHead](r, records.ConfigKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil || c.Revision == 0 {
		return err
	}
	c.Source, err = records.Source(r, c.Revision)
	if err != nil {
		return fmt.Errorf("revision %d: %w", c.Revision, err)
	}
	c.Overlay, err = store.GetBlob[Overlay](r, records.OverlayKey(c.Base))
	if err != nil {
		return fmt.Errorf("the overrides of revision %d: %w", c.Revision, err)
	}
	if c.Names == nil {
		c.Names, err = namesInHistory(r)
		if err != nil {
			return err
		}
	}
	s.adopt(c.InForce, c.Revision, c.Changed)
	return nil
}

// Revise makes checked files the next revision, which it numbers and dates.
func (s *State) Revise(source api.Source, overlay Overlay) {
	c := &s.Config
	source.Number, source.Time = c.Revision+1, s.now
	all := len(source.Changes)
	source.Changes = firstOf(source.Changes)
	source.Dropped = firstOf(source.Dropped)
	source.More = all - len(source.Changes)
	s.out.Groups = append(s.out.Groups, store.PutBlob(records.Numbered(records.RevisionPrefix, source.Number), source)...)
	c.Revision, c.Source = source.Number, source

	oldest := max(0, source.Number-keptRevisions+1)
	s.enforce(overlay, store.Put(records.Numbered(records.HistoryPrefix, source.Number), source.Revision),
		store.Op{Key: records.HistoryPrefix, End: records.Numbered(records.HistoryPrefix, oldest)},
		store.Op{Key: records.RevisionPrefix, End: records.Numbered(records.RevisionPrefix, oldest)})
}

func firstOf[T fmt.Stringer](items []T) []T {
	size := 0
	for i, item := range items {
		size += len(item.String())
		if size > maxListed {
			return items[:i]
		}
	}
	return items
}

// Override replaces the overrides of the current revision.
func (s *State) Override(overlay Overlay) {
	s.Config.Edits++
	s.enforce(overlay)
}

// enforce writes the head last, so that after a crash the records that it needs, those of draining included, are there.
func (s *State) enforce(overlay Overlay, also ...store.Op) {
	c := &s.Config
	c.Overlay, c.Changed = overlay, s.now
	s.out.Groups = append(s.out.Groups, store.PutBlob(records.OverlayKey(c.Base), overlay)...)
	s.adopt(c.InForce, c.Revision, c.Changed)
	s.write(append(also, store.Put(records.ConfigKey, c.ConfigHead), store.Op{Key: records.OverridesPrefix, End: records.OverlayKey(c.Base)})...)
}

// Grounds are why an edit of the folder was refused: in full for managers, and without secrets for everybody.
type Grounds struct{ Full, Public []string }

// FolderIs records what the folder holds, and the grounds if that was refused. Any revision
// must be made in change, so that it and the folder's standing are stored in one step.
func (s *State) FolderIs(digest string, unwritten bool, refused *Grounds, change func()) {
	c := &s.Config
	c.Folder, c.Unwritten = digest, unwritten
	c.Refused, c.PublicRefused = nil, nil
	if refused != nil {
		c.Refused = &api.Refusal{Time: s.now, Findings: refused.Full}
		c.PublicRefused = &api.Refusal{Time: s.now, Findings: refused.Public}
	}
	if change != nil {
		change()
	}
	s.write(store.Put(records.ConfigKey, c.ConfigHead))
}

// QueueBusy reports whether a queue has unfinished jobs.
func (s *State) QueueBusy(name string) bool { return s.loads[load{queue: name}] > 0 }
