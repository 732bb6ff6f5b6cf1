package mom

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// PublicKey is the PEM of the host's key, which is made if the state folder has none.
func PublicKey(state string) (string, error) { return pki.PublicKey(state) }

// InstallCredentials puts the host's certificate beside its key.
func InstallCredentials(state string, c api.Credentials) error {
	if pki.Decode(c.Certificate) == nil || pki.Decode(c.Authority) == nil {
		return errors.New("the credentials lack a certificate or an authority in PEM")
	}
	return pki.Install(state, c)
}

// Purge kills every job of a state folder at once, and returns when they and their cgroups are gone.
func Purge(ctx context.Context, state string) error {
	state, err := filepath.Abs(state)
	if err != nil {
		return err
	}
	folders, err := runfolder.List(filepath.Join(state, runsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var all errgroup.Group
	for _, folder := range folders {
		all.Go(func() error { return purge(ctx, folder) })
	}
	return errors.Join(err, all.Wait())
}

func purge(ctx context.Context, folder runfolder.Folder) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: 100 * time.Millisecond}
	for folder.Live() {
		if c, err := folder.Dial(runfolder.Request{Kill: true}); err == nil {
			c.Close()
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the job in %s has not ended: %w", folder, ctx.Err())
		case <-time.After(pauses.NextBackOff()):
		}
	}
	if _, ended := folder.End(); !ended {
		folder.Sweep()
	}
	return nil
}
