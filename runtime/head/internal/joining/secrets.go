// Package joining lets bare nodes install themselves: it keeps the join secrets, and answers those who show one.
package joining

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

const (
	maxSecrets = 100
	// idLength is how much of its key's fingerprint names a secret.
	idLength = 12
)

// List gives the valid secrets, oldest first.
func (d *Desk) List(c access.Caller) ([]api.JoinSecret, error) {
	if err := c.Require(access.Root, "manage join secrets"); err != nil {
		return nil, err
	}
	list := []api.JoinSecret{}
	err := store.Each(d.Store, records.JoinSecretPrefix, func(_ string, s records.JoinSecret) error {
		list = append(list, s.JoinSecret)
		return nil
	})
	slices.SortStableFunc(list, func(a, b api.JoinSecret) int { return a.Created.Compare(b.Created) })
	return list, err
}

// NewSecret returns the only copy of a new secret.
func (d *Desk) NewSecret(c access.Caller, author string) (api.JoinFile, error) {
	list, err := d.List(c)
	if err != nil {
		return api.JoinFile{}, err
	}
	view := d.Loop.View()
	if view.Site.OneMachine {
		return api.JoinFile{}, refusal.Errorf(refusal.BadState, "the nodes of torsion local are this machine, so none can join it")
	}
	if len(list) >= maxSecrets {
		return api.JoinFile{}, refusal.Errorf(refusal.BadState, "there are %d join secrets, which is the most: revoke one", len(list))
	}
	now := time.Now()
	file, key, err := d.Authority.NewJoinSecret(now)
	if err != nil {
		return api.JoinFile{}, err
	}
	file.ID = key[:idLength]
	file.Cluster = view.Name()
	server := view.Settings.Spec.Server
	for _, head := range server.Hosts {
		address := cmp.Or(server.Address, declaredAddress(view.Host(head)))
		file.Servers = append(file.Servers, net.JoinHostPort(address, strconv.Itoa(server.Port)))
	}
	author = fmt.Sprintf("%.200s", author)
	secret := records.JoinSecret{JoinSecret: api.JoinSecret{ID: file.ID, Created: now, Author: cmp.Or(author, c.String())}, Key: key}
	entry := api.AuditEntry{Action: api.AuditJoinSecret, Author: author, Targets: []string{file.ID}, Detail: "made"}
	err = d.Loop.Do(func(m *state.State) error {
		m.Audited(c, entry, func() { m.AddJoinSecret(secret) })
		return nil
	})
	if err != nil {
		return api.JoinFile{}, err
	}
	return file, nil
}

// Revoke ends a secret. The nodes that have joined with it keep their own keys.
func (d *Desk) Revoke(c access.Caller, id, author string) error {
	list, err := d.List(c)
	if err != nil {
		return err
	}
	entry := api.AuditEntry{Action: api.AuditJoinSecret, Author: fmt.Sprintf("%.200s", author), Targets: []string{id}, Detail: "revoked"}
	// The refusal is made inside, so that the repeat of a call whose answer was lost succeeds.
	return d.Loop.Change(c, func(m *state.State) error {
		if !slices.ContainsFunc(list, func(s api.JoinSecret) bool { return s.ID == id }) {
			return refusal.Errorf(refusal.BadValue, "there is no join secret %.40q: torsion join-secret list has their ids", id)
		}
		m.Audited(c, entry, func() { m.RevokeJoinSecret(id) })
		return nil
	})
}

// checkSecret refuses a key that is not that of a valid secret, as a host's own is not.
func (d *Desk) checkSecret(key string) error {
	secret, err := store.Get[records.JoinSecret](d.Store, records.JoinSecretPrefix+key[:idLength])
	if errors.Is(err, store.ErrNotFound) || err == nil && secret.Key != key {
		return refusal.Errorf(refusal.Unauthorized, "the join secret %s has been revoked, or was never one", key[:idLength])
	}
	return err
}
