package head

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// runOnEtcd stands by and leads in turn.
func runOnEtcd(ctx context.Context, o Options) error {
	etcd, err := store.DialEtcd(store.EtcdOptions(o.Etcd))
	if err != nil {
		return err
	}
	defer etcd.Close()
	if _, err := os.Stat(filepath.Join(o.StateDir, storeFile)); err == nil {
		return fmt.Errorf("%s holds an embedded store: move it to etcd with torsion backup and torsion restore", o.StateDir)
	}
	o.Ready()
	for {
		leader, err := standBy(ctx, o, etcd)
		if leader == nil {
			return err
		}
		term, end := context.WithCancelCause(ctx)
		go func() {
			<-leader.Deposed()
			end(store.ErrDeposed)
		}()
		err = lead(term, o, leader)
		deposed := errors.Is(context.Cause(term), store.ErrDeposed) || errors.Is(err, store.ErrDeposed)
		_ = leader.Close() // never fails
		if !deposed || ctx.Err() != nil {
			return err
		}
		o.Log.Warn().AnErr("cause", err).Msg("no longer the leader")
	}
}

// standBy keeps this host's files in step with the store until it wins the election. It returns no leader if ctx ends.
func standBy(ctx context.Context, o Options, etcd *store.Etcd) (*store.Leader, error) {
	o.Log.Info().Msg("standing by")
	standing, won := context.WithCancel(ctx)
	var chores sync.WaitGroup
	defer chores.Wait()
	defer won()
	chores.Go(func() { every(standing, o.Alive) })
	chores.Go(func() {
		m := mirror{Options: o, etcd: etcd.Until(standing)}
		every(standing, func() {
			if err := m.follow(); err != nil && standing.Err() == nil {
				o.Log.Warn().Err(err).Msg("cannot follow the store")
			}
		})
	})
	for ctx.Err() == nil {
		leader, err := etcd.Lead(ctx)
		if err == nil {
			return leader, nil
		}
		o.Log.Warn().Err(err).Msg("cannot take part in the election")
		time.Sleep(time.Second / 4)
	}
	return nil, nil
}

// mirror keeps a standby's accounting files and configuration folder equal to the leader's.
type mirror struct {
	Options
	etcd     *store.Etcd
	revision int64
}

func (m *mirror) follow() error {
	id, err := readIdentity(m.etcd, m.StateDir, m.storeName())
	if err != nil || id.Store == "" {
		return err
	}
	return errors.Join(id.mark(m.StateDir), m.followAccounting(), m.followConfiguration())
}

func (m *mirror) followAccounting() error {
	books, err := openBooks(m.etcd, m.Options)
	if err != nil {
		return err
	}
	lastKey, err := books.Sync()
	if err != nil || lastKey == "" {
		return err
	}
	return m.etcd.PutOwn(records.AccountedBy(m.Host, lastKey))
}

func openBooks(r store.Reader, o Options) (*accounting.Files, error) {
	unwritten, err := records.UnwrittenAccounting(r, o.Host)
	if err != nil {
		return nil, err
	}
	return accounting.Open(filepath.Join(o.StateDir, accountingDir), unwritten)
}

func (m *mirror) followConfiguration() error {
	revision, err := records.RevisionInForce(m.etcd)
	if err != nil || revision == m.revision {
		return err
	}
	source, err := records.Source(m.etcd, revision)
	if err == nil {
		err = writeFolder(m.Folder, source.Files)
	}
	if err == nil {
		m.revision = revision
	}
	return err
}
