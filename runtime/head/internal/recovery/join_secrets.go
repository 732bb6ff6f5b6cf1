package recovery

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// RevokeJoinSecrets ends all of a state that has gone back in time, since it cannot know which were revoked later.
func RevokeJoinSecrets(db store.Store) (ids []string, err error) {
	err = store.Each(db, records.JoinSecretPrefix, func(_ string, secret records.JoinSecret) error {
		ids = append(ids, secret.ID)
		return nil
	})
	if err != nil || ids == nil {
		return nil, err
	}
	return ids, db.Commit([]store.Group{{store.DeletePrefix(records.JoinSecretPrefix)}})
}

// laterJoinSecrets keeps a restore from bringing back a secret that was revoked, or from ending one that is in an image.
func laterJoinSecrets(later store.Reader) ([]store.Group, error) {
	groups := []store.Group{{store.DeletePrefix(records.JoinSecretPrefix)}}
	err := store.Each(later, records.JoinSecretPrefix, func(key string, secret records.JoinSecret) error {
		groups = append(groups, store.Group{store.Put(key, secret)})
		return nil
	})
	return groups, err
}
