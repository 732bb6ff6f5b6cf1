package state

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// The state machine only writes these records. Those who need them read the store.

// AmendHistory replaces the entry of a revision, unless that is no longer in force.
func (s *State) AmendHistory(entry api.Revision) {
	if entry.Number == s.Config.Revision {
		s.write(store.Put(records.Numbered(records.HistoryPrefix, entry.Number), entry))
	}
}

// AddJoinSecret makes a join secret valid.
func (s *State) AddJoinSecret(secret records.JoinSecret) {
	s.write(store.Put(records.JoinSecretPrefix+secret.ID, secret))
}

// RevokeJoinSecret ends that.
func (s *State) RevokeJoinSecret(id string) { s.write(store.Delete(records.JoinSecretPrefix + id)) }
