package recovery

import (
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// laterJoinSecrets keeps a restore from bringing back a secret that was revoked, or from ending one that is in an image.
func laterJoinSecrets(later store.Reader) ([]store.Group, error) {
	groups := []store.Group{{store.DeletePrefix(records.JoinSecretPrefix)}}
	err := store.Each(later, records.JoinSecretPrefix, func(key string, secret records.JoinSecret) error {
		groups = append(groups, store.Group{store.Put(key, secret)})
		return nil
	})
	return groups, err
}
