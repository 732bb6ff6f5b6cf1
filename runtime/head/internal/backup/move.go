package backup

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
)

// A move copies every record between a stopped server's embedded store and the member of etcd on its host.
// The embedded store is the state for as long as its file exists, so a move can be cut short and begun again.

// MoveToMember moves the embedded store, if there is one, into etcd.
func MoveToMember(ctx context.Context, dir statedir.Dir, socket string) error {
	if _, err := os.Stat(dir.Store()); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	db, err := dir.OpenStore()
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := identity.Read(db, dir, dir.Store()); err != nil {
		return err
	}
	err = withSoleMember(ctx, socket, func(etcd *store.Leader) error {
		if err := overwrite(etcd, db); err != nil {
			return err
		}
		crowded, err := etcd.Measure()
		if crowded {
			return errors.New("it would fill half of etcd, where finished jobs are pruned early: lower server.keepHistory first")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("move %s to etcd: %w", dir.Store(), err)
	}
	if err := os.Remove(dir.Store()); err != nil {
		return err
	}
	return durable.SyncDir(string(dir))
}

// MoveFromMember makes the embedded store from etcd, if there is a member on this host and no such store.
func MoveFromMember(ctx context.Context, dir statedir.Dir, socket string) error {
	if _, err := os.Stat(dir.Store()); !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if _, err := os.Stat(socket); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	draft := dir.Store() + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	err := withSoleMember(ctx, socket, func(etcd *store.Leader) error {
		if _, err := identity.Read(etcd, dir, "etcd"); err != nil {
			return err
		}
		db, err := store.Open(draft)
		if err != nil {
			return err
		}
		return errors.Join(overwrite(db, etcd), db.Close())
	})
	if err != nil {
		return errors.Join(fmt.Errorf("move the state from etcd to %s: %w", dir.Store(), err), os.RemoveAll(draft))
	}
	if err := os.Rename(draft, dir.Store()); err != nil {
		return err
	}
	return durable.SyncDir(string(dir))
}

func withSoleMember(ctx context.Context, socket string, use func(*store.Leader) error) error {
	connection, err := store.DialEtcd(store.MemberAt(socket))
	if err != nil {
		return err
	}
	defer connection.Close()
	etcd := connection.Until(ctx)
	if err := etcd.CheckAlone(); err != nil {
		return err
	}
	election, cancel := context.WithTimeout(ctx, electionTimeout)
	defer cancel()
	leader, err := etcd.Lead(election)
	if err != nil {
		return err
	}
	defer leader.Close()
	return use(leader)
}

// overwrite replaces all records. Until the last commit, the identity is one that every server refuses.
func overwrite(to store.Store, from store.Reader) error {
	id, err := from.Get(identity.Key)
	if err != nil {
		return fmt.Errorf("read the state's identity: %w", err)
	}
	unfinished := store.Op{Key: identity.Key, Value: []byte("1\"a restore was interrupted: run it again with --force\"")}
	records := batcher{Store: to, groups: []store.Group{{{Key: "\x00", End: store.EndOfEverything}, unfinished}}}
	err = from.Scan(store.Everything, store.EndOfEverything, func(key string, value []byte) error {
		if key == identity.Key {
			return nil
		}
		return records.add(key, append([]byte{}, value...))
	})
	if err != nil {
		return err
	}
	if err := records.add(identity.Key, id); err != nil {
		return err
	}
	return records.flush()
}
