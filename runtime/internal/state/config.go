package state

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const revisionPrefix = "revision/"

// configState is what only the writer knows of the configuration's history.
type configState struct{}

// ConfigView is what readers know of it. It is copied with each View, so what
// it refers to must be replaced, never changed.
type ConfigView struct {
	Refused *api.Refusal
}

type revision struct {
	Number int64      `json:"number"`
	Time   time.Time  `json:"time"`
	Spec   *spec.Spec `json:"spec"`
}

// loadConfig brings the last good revision into force, if there is one.
func (s *State) loadConfig(r store.Reader) error {
	rev, err := store.GetBlob[revision](r, revisionPrefix)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	s.adopt(rev.Spec, rev.Number, rev.Time)
	return nil
}

// Revise makes a checked configuration the next revision.
func (s *State) Revise(config *spec.Spec) {
	rev := revision{s.Settings.Revision + 1, s.now, config}
	s.out.Groups = append(s.out.Groups, store.PutBlob(revisionPrefix, rev)...)
	s.Config.Refused = nil
	s.adopt(config, rev.Number, rev.Time)
}

// Refuse records an edit that did not come into force.
func (s *State) Refuse(findings []string) {
	s.Config.Refused = &api.Refusal{Time: s.now, Findings: findings}
}
