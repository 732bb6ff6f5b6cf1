// Package autobackup takes backups at intervals, keeps the recent ones within a bound on disk, and has them copied away.
package autobackup

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// tick is how soon a change of the settings is followed. The first is also left to the server's start.
	tick = 2 * time.Second
	// surveyEvery is how often the folder and the disk are looked at between backups.
	surveyEvery = time.Minute
	// retryAfter is the longest wait after a failure.
	retryAfter = 5 * time.Minute
)

// Keeper is the backups of the server that leads.
type Keeper struct {
	Dir      statedir.Dir
	Settings func() spec.Backups
	// Write writes one backup.
	Write func(backup.File) error
	// NoCommand runs no command, whatever the settings say.
	NoCommand bool
	Log       zerolog.Logger

	// measure stands in for the file system's own account in tests.
	measure func(dir string) (disk, error)

	settings        spec.Backups // as last seen
	next            time.Time    // until when there is nothing to do under them
	taking, copying attempt
	commandOutput   string
	status          atomic.Pointer[api.BackupStatus]
}

// attempt is how something last went.
type attempt struct {
	err   error
	retry time.Time
}

func (a attempt) message() string {
	if a.err == nil {
		return ""
	}
	return a.err.Error()
}

// Run works until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	k.settings = k.Settings()
	k.publish(time.Now())
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			k.work(ctx, time.Now())
		}
	}
}

// Status is nil while backups are off.
func (k *Keeper) Status() *api.BackupStatus { return k.status.Load() }

func (k *Keeper) work(ctx context.Context, now time.Time) {
	if settings := k.Settings(); settings != k.settings {
		k.settings = settings
		k.next, k.taking, k.copying = time.Time{}, attempt{}, attempt{}
	}
	if now.Before(k.next) {
		return
	}
	k.next = now.Add(surveyEvery)
	if k.settings.Enabled {
		k.takeIfDue(ctx, now)
		k.publish(now)
		k.copyIfDue(ctx, now)
	}
	k.publish(now)
}

func (k *Keeper) takeIfDue(ctx context.Context, now time.Time) {
	if k.postponed(k.taking.retry, now) {
		return
	}
	err := k.keepUp(ctx, now)
	if ctx.Err() != nil {
		return
	}
	k.taking = k.outcome(err, now)
	if err != nil {
		k.Log.Error().Err(err).Msg("cannot take a backup")
	}
}

func (k *Keeper) keepUp(ctx context.Context, now time.Time) error {
	f, err := k.openFolder(now)
	if err != nil {
		return err
	}
	every := k.settings.Every.Std()
	if newest, found := f.newest(); !found || !k.postponed(newest.taken.Add(every), now) {
		err = f.add(ctx, now, k.settings.MaxSize.Bytes(), k.Write)
		k.wakeBy(now.Add(every))
	}
	return errors.Join(err, f.prune(k.settings.Keep, k.settings.MaxSize.Bytes()))
}

// postponed reports whether a time is still to come, and then has the keeper look again by then.
func (k *Keeper) postponed(until, now time.Time) bool {
	if !until.After(now) {
		return false
	}
	k.wakeBy(until)
	return true
}

func (k *Keeper) wakeBy(t time.Time) {
	if t.Before(k.next) {
		k.next = t
	}
}

func (k *Keeper) outcome(err error, now time.Time) attempt {
	if err == nil {
		return attempt{}
	}
	retry := now.Add(min(retryAfter, k.settings.Every.Std()))
	k.wakeBy(retry)
	return attempt{err, retry}
}

func (k *Keeper) publish(now time.Time) {
	if !k.settings.Enabled {
		k.status.Store(nil)
		return
	}
	f, _ := k.openFolder(now) // taking a backup reports a folder that cannot be read
	status := &api.BackupStatus{Kept: len(f.kept), Bytes: f.size(), Error: k.taking.message()}
	if newest, found := f.newest(); found {
		status.Last = newest.taken
		status.File = f.path(newest.taken)
	}
	if k.settings.Command != "" {
		status.Copy = &api.BackupCopy{Last: f.lastCopied(), Error: k.copying.message(), Skipped: k.NoCommand}
		if k.copying.err != nil {
			status.Copy.Output = k.commandOutput
		}
	}
	k.status.Store(status)
}
