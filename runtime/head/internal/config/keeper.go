// Package config turns edits of the configuration's folder, commits of torsion apply and qmgr's edits into revisions and overrides.
package config

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Options gives the server what it may not import: the CUE loader and the watcher.
type Options struct {
	// Folder is the server's copy of the files.
	Folder string
	Read   func(dir string) (spec.Files, error)
	// Compile is for files that people wrote, which can be programs without end. CompileData is for those that hold only values.
	Compile, CompileData spec.Compiler
	// Watch calls changed after each edit of the folder, until ctx ends.
	Watch func(ctx context.Context, dir string, changed func()) error
}

// Keeper makes every change of the configuration, one at a time. It works each out before it goes to the loop, so jobs do not wait for CUE.
type Keeper struct {
	Options
	Loop  *loop.Loop
	Store store.Reader
	// Host is this machine's declared name.
	Host string
	// WorkingCopy says that the folder is somebody's own: it is read, but never rewritten or made private.
	WorkingCopy bool
	// IgnoreDaemonSettings says that the store, port and hosts in the files do not set the daemons up, so any edit may change them.
	IgnoreDaemonSettings bool
	Log                  zerolog.Logger

	mu sync.Mutex
}

// Start returns once a configuration is in force. tookOver says that another host has led since
// this one did, or that the store was restored, so that the folder may be older than the store.
func (k *Keeper) Start(tookOver bool) error {
	if !k.WorkingCopy {
		if err := makePrivate(k.Folder); err != nil {
			k.Log.Error().Err(err).Msg("other users may be able to read the configuration")
		}
	}
	var err error
	if stored := k.Loop.View().Config; tookOver && !k.WorkingCopy && stored.Revision > 0 {
		err = k.rewriteFolder(stored.Source.Files)
	} else {
		err = k.reload(true)
	}
	if err != nil {
		return err
	}
	if c := k.Loop.View().Config; c.Revision == 0 {
		return errors.New("there is no good configuration to start with:\n" + strings.Join(c.Refused.Findings, "\n"))
	}
	return k.recompile()
}

// Follow takes each edit of the folder, until ctx ends.
func (k *Keeper) Follow(ctx context.Context) error {
	return k.Watch(ctx, k.Folder, func() {
		if err := k.reload(false); err != nil && ctx.Err() == nil {
			k.Log.Error().Err(err).Msg("cannot store the edit of the configuration")
		}
	})
}
