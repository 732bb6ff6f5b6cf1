package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/reconcile/watch"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Reconciler applies a folder whenever it is saved, and at intervals to repair drift.
type Reconciler struct {
	Options
	Dir string
	// Load compiles the folder.
	Load     func() (*spec.Spec, spec.Files, error)
	Interval time.Duration
	User     remote.User
	// Show presents each plan that changes something.
	Show func(*Plan)
	Log  zerolog.Logger

	wanted, applied folder // applied is the last that the server took
	refused         string // the last error in the files
	rests           restingHosts
	dialers         map[spec.SSH]*remote.Dialer // kept, so that a passphrase is asked for once
}

type folder struct {
	spec  *spec.Spec
	files spec.Files
}

// wholeCluster stands among the resting hosts for a pass that failed as a whole.
const wholeCluster = ""

// Run returns when ctx ends, if the files have errors to begin with, or once its programs are too old for them.
func (r *Reconciler) Run(ctx context.Context) (err error) {
	if r.wanted.spec, r.wanted.files, err = r.Load(); err != nil {
		return err
	}
	r.rests, r.dialers = restingHosts{interval: r.Interval}, map[spec.SSH]*remote.Dialer{}
	if _, err := r.open(); err != nil {
		return err
	}
	saved := make(chan struct{}, 1)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return watch.Folder(ctx, r.Dir, func() {
			select {
			case saved <- struct{}{}:
			default:
			}
		})
	})
	r.Log.Info().Str("folder", r.Dir).Stringer("interval", r.Interval).Msg("watching")
	for due := time.NewTimer(0); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-saved:
			before := r.wanted.files
			if r.reload() {
				r.rests.rests = nil // the edit may be the cure
				due.Reset(delay(before, r.wanted.files, r.applied.files))
			}
		case <-due.C:
			if err := r.pass(ctx); err != nil {
				stop()
				return errors.Join(err, group.Wait())
			}
			due.Reset(r.Interval)
		}
	}
	return group.Wait()
}

// slowSave is how long the rest of a file is waited for. Applying its beginning could uninstall hosts.
const slowSave = 5 * time.Second

// delay is how long saved files wait before they are applied.
func delay(before, saved, applied spec.Files) time.Duration {
	if saved.BeginningOf(before) || saved.BeginningOf(applied) {
		return slowSave
	}
	return 0
}

// reload reports whether there are new files to apply. After a bad edit the last good ones stay.
func (r *Reconciler) reload() bool {
	config, files, err := r.Load()
	if err != nil {
		if err.Error() != r.refused {
			r.Log.Error().Msg("edit refused: " + err.Error())
		}
		r.refused = err.Error()
		return false
	}
	changed := !files.Equal(r.wanted.files)
	r.wanted, r.refused = folder{config, files}, ""
	return changed
}

func (r *Reconciler) open() (s *Session, err error) {
	block := r.wanted.spec.SSH
	if r.dialers[block] == nil {
		dialer, err := remote.NewDialer(block, r.Dir, r.User)
		if err != nil {
			return nil, err
		}
		r.dialers[block] = dialer
	}
	return Open(r.wanted.spec, r.wanted.files, r.dialers[block], r.Options)
}

// pass returns only the error that no later one would mend.
func (r *Reconciler) pass(ctx context.Context) error {
	began := time.Now()
	if r.rests.resting(wholeCluster, began) {
		return nil
	}
	result, err := r.apply(ctx, began)
	var failed []string
	var removal *RemovalError
	switch {
	case ctx.Err() != nil:
		return nil
	case errors.As(err, new(*ReleaseError)):
		return err
	case errors.As(err, &removal) && r.applied.spec != nil:
		r.Log.Error().Msg("edit refused: " + err.Error())
		r.wanted = r.applied
		return nil
	case err != nil:
		r.Log.Error().Msg(err.Error())
		failed = []string{wholeCluster}
	default:
		r.applied, failed = r.wanted, r.report(result)
	}
	r.rests.record(failed, began, time.Now())
	return nil
}

func (r *Reconciler) apply(ctx context.Context, began time.Time) (*Result, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	defer s.Close()
	s.unattended, s.established = true, r.applied.spec != nil
	s.resting = func(name string) bool { return r.rests.resting(name, began) }
	return s.Apply(ctx, Review{Show: func(p *Plan) {
		// A host that only drains would be shown again at every pass.
		if p.changesConfig() || slices.ContainsFunc(p.Hosts, func(h HostPlan) bool { return len(h.Steps) > 0 && h.Steps[0].Action != provision.Drain }) {
			r.Show(p)
		}
	}})
}

// report logs what is news, and returns the hosts that lag.
func (r *Reconciler) report(result *Result) (failed []string) {
	for _, f := range result.Failures {
		if failed = append(failed, f.Host); !errors.Is(f, errResting) {
			r.Log.Error().Str("host", f.Host).Err(f.Cause).Msg("host lags")
		}
	}
	if result.Undelivered != nil {
		r.Log.Warn().Strs("hosts", result.Undelivered).Str("folder", provision.UndeliveredDir).Msg("uninstalled hosts keep undelivered output")
	}
	if result.Committed || len(result.Changed) > 0 {
		r.Log.Info().Int64("revision", result.Revision).Strs("changed", result.Changed).Msg("applied")
	}
	return failed
}
