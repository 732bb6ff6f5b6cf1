// Package standby is what a server on etcd does until it leads: it stands for election, and keeps its own files up to date.
package standby

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/upkeep"
)

// retryElection is the pause after etcd has failed to hold an election.
const retryElection = time.Second / 4

// Server is one of the servers that share an etcd.
type Server struct {
	Etcd store.EtcdOptions
	// Host is this machine's declared name.
	Host         string
	StateDir     statedir.Dir
	ConfigFolder string
	Log          zerolog.Logger
	// Ready is called before the first election, and Alive every few seconds while the server stands by.
	Ready, Alive func()
}

// Run stands by and leads in turn, until ctx ends or lead returns for another reason than a lost lead.
func (s Server) Run(ctx context.Context, lead func(context.Context, store.Store) error) error {
	s.Etcd.Log = s.Log
	etcd, err := store.DialEtcd(s.Etcd)
	if err != nil {
		return err
	}
	defer etcd.Close()
	if _, err := os.Stat(s.StateDir.Store()); err == nil {
		return fmt.Errorf("%s holds an embedded store: move it to etcd with torsion backup and torsion restore", s.StateDir)
	}
	s.Ready()
	for {
		leader := s.standBy(ctx, etcd)
		if leader == nil {
			return nil
		}
		term, end := context.WithCancelCause(ctx)
		go func() {
			<-leader.Deposed()
			end(store.ErrDeposed)
		}()
		err := lead(term, leader)
		deposed := errors.Is(context.Cause(term), store.ErrDeposed) || errors.Is(err, store.ErrDeposed)
		_ = leader.Close() // never fails
		if !deposed || ctx.Err() != nil {
			return err
		}
		s.Log.Warn().AnErr("cause", err).Msg("no longer the leader")
	}
}

// standBy keeps this host's files in step with the store until it wins the election. It returns nil if ctx ends.
func (s Server) standBy(ctx context.Context, etcd *store.Etcd) *store.Leader {
	s.Log.Info().Msg("standing by")
	standing, won := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer won()
	tasks.Go(func() { upkeep.Repeat(standing, s.Alive) })
	tasks.Go(func() {
		m := mirror{Server: s, etcd: etcd.Until(standing)}
		upkeep.Repeat(standing, func() {
			if err := m.follow(); err != nil && standing.Err() == nil {
				s.Log.Warn().Err(err).Msg("cannot follow the store")
			}
		})
	})
	tasks.Go(func() { s.admitReaders(standing, etcd.Until(standing)) })
	for ctx.Err() == nil {
		leader, err := etcd.Lead(ctx)
		if err == nil {
			return leader
		}
		s.Log.Warn().Err(err).Msg("cannot take part in the election")
		time.Sleep(retryElection)
	}
	return nil
}
