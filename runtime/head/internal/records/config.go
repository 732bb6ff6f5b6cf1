package records

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// ConfigHead says which configuration is in force, and how the server's folder stands to it.
type ConfigHead struct {
	api.Base
	Changed time.Time    `json:"changed"`
	Refused *api.Refusal `json:"refused,omitempty"`
	// PublicRefused is Refused as anyone may see it.
	PublicRefused *api.Refusal `json:"publicRefused,omitempty"`
	// Folder is the digest of the folder when it was last judged. While it is the same, the folder has no edit.
	Folder string `json:"folder,omitempty"`
	// Unwritten is a revision that has yet to be written to the folder, whose files are therefore no edit either.
	Unwritten bool `json:"unwritten,omitempty"`
	// Names are those that the server has had, oldest first. Users hold ids that end in them.
	Names []string `json:"names,omitempty"`
}

// Source reads a revision from the store.
func Source(r store.Reader, number int64) (api.Source, error) {
	return store.GetBlob[api.Source](r, Numbered(RevisionPrefix, number))
}

// History reads the entries of the revisions that are kept.
func History(r store.Reader) ([]api.Revision, error) {
	var history []api.Revision
	err := store.Each(r, HistoryPrefix, func(_ string, rev api.Revision) error {
		history = append(history, rev)
		return nil
	})
	return history, err
}

// RevisionInForce reads the number of the configuration's revision, which is 0 until there is one.
func RevisionInForce(r store.Reader) (int64, error) {
	head, err := store.Get[ConfigHead](r, ConfigKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return head.Revision, err
}
