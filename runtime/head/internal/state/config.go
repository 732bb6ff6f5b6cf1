package state

import (
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	configKey       = "config"     // the ConfigHead, whose writing commits the records below
	revisionPrefix  = "revision/"  // each revision's files and spec
	historyPrefix   = "history/"   // and its entry in the history
	overridesPrefix = "overrides/" // the overrides, with the spec that they make

	keptRevisions = 200
	// maxListed bounds the bytes of the changes, and of the dropped overrides, that the history shows for a revision.
	maxListed = 16 << 10
)

// ConfigHead says which configuration is in force, and how the server's folder stands to it.
type ConfigHead struct {
	api.Base
	Changed time.Time    `json:"changed"`
	Refused *api.Refusal `json:"refused,omitempty"`
	// Folder is the digest of the folder when it was last judged. While it is the same, the folder has no edit.
	Folder string `json:"folder,omitempty"`
	// Unwritten is a revision that has yet to be written to the folder, whose files are therefore no edit either.
	Unwritten bool `json:"unwritten,omitempty"`
	// Names are those that the server has had, oldest first. Users hold ids that end in them.
	Names []string `json:"names,omitempty"`
}

// ConfigView is what readers know of the configuration. It is copied with each
// View, so what it refers to must be replaced, never changed.
type ConfigView struct {
	ConfigHead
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

func numbered(prefix string, n int64) string { return fmt.Sprintf("%s%012x/", prefix, n) }
func overlayKey(b api.Base) string           { return numbered(numbered(overridesPrefix, b.Revision), b.Edits) }

// loadConfig brings the last good revision into force, if there is one.
func (s *State) loadConfig(r store.Reader) (err error) {
	s.booked = map[*booking]map[string]bool{}
	if err := s.loadDepartures(r); err != nil {
		return err
	}
	c := &s.Config
	if c.ConfigHead, err = store.Get[ConfigHead](r, configKey); errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil || c.Revision == 0 {
		return err
	}
	if c.Source, err = Source(r, c.Revision); err != nil {
		return fmt.Errorf("revision %d: %w", c.Revision, err)
	}
	if c.Overlay, err = store.GetBlob[Overlay](r, overlayKey(c.Base)); err != nil {
		return fmt.Errorf("the overrides of revision %d: %w", c.Revision, err)
	}
	if c.Names == nil {
		if c.Names, err = namesInHistory(r); err != nil {
			return err
		}
	}
	s.adopt(c.InForce, c.Revision, c.Changed)
	return nil
}

// Source reads a revision from the store.
func Source(r store.Reader, number int64) (api.Source, error) {
	return store.GetBlob[api.Source](r, numbered(revisionPrefix, number))
}

// History reads the entries of the revisions that are kept.
func History(r store.Reader) ([]api.Revision, error) {
	var history []api.Revision
	err := store.Each(r, historyPrefix, func(_ string, rev api.Revision) error {
		history = append(history, rev)
		return nil
	})
	return history, err
}

// Revise makes checked files the next revision, which it numbers and dates.
func (s *State) Revise(source api.Source, overlay Overlay) {
	c := &s.Config
	source.Number, source.Time = c.Revision+1, s.now
	all := len(source.Changes)
	source.Changes, source.Dropped = firstOf(source.Changes), firstOf(source.Dropped)
	source.More = all - len(source.Changes)
	s.out.Groups = append(s.out.Groups, store.PutBlob(numbered(revisionPrefix, source.Number), source)...)
	c.Revision, c.Source = source.Number, source

	oldest := max(0, source.Number-keptRevisions+1)
	s.enforce(overlay, store.Put(numbered(historyPrefix, source.Number), source.Revision),
		store.Op{Key: historyPrefix, End: numbered(historyPrefix, oldest)},
		store.Op{Key: revisionPrefix, End: numbered(revisionPrefix, oldest)})
}

func firstOf[T fmt.Stringer](items []T) []T {
	size := 0
	for i, item := range items {
		if size += len(item.String()); size > maxListed {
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
	s.out.Groups = append(s.out.Groups, store.PutBlob(overlayKey(c.Base), overlay)...)
	s.adopt(c.InForce, c.Revision, c.Changed)
	s.write(append(also, store.Put(configKey, c.ConfigHead), store.Op{Key: overridesPrefix, End: overlayKey(c.Base)})...)
}

// FolderIs records what the folder holds, and the findings if that was refused. Any revision
// must be made in change, so that it and the folder's standing are stored in one step.
func (s *State) FolderIs(digest string, unwritten bool, findings []string, change func()) {
	c := &s.Config
	c.Folder, c.Unwritten, c.Refused = digest, unwritten, nil
	if findings != nil {
		c.Refused = &api.Refusal{Time: s.now, Findings: findings}
	}
	if change != nil {
		change()
	}
	s.write(store.Put(configKey, c.ConfigHead))
}

// QueueBusy reports whether a queue has unfinished jobs.
func (s *State) QueueBusy(name string) bool { return s.loads[load{queue: name}] > 0 }
