package reconcile

import (
	"context"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// sameSource reports whether nobody has changed the configuration between two readings. A server of a
// release with other defaults makes a new revision of the same files when it starts, which is no such change.
func (s *Session) sameSource(ctx context.Context, before, after api.Base) bool {
	if before == after {
		return true
	}
	if before.Edits != after.Edits {
		return false
	}
	was, err := s.client.Source(ctx, before.Revision)
	if err != nil {
		return false
	}
	is, err := s.client.Source(ctx, after.Revision)
	return err == nil && was.Files.Equal(is.Files)
}
