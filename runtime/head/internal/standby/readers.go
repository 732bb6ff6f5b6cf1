package standby

import (
	"context"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/internal/upkeep"
)

// admitReaders applies server.accountingGroup to this host's files until ctx ends.
// It leaves it to the mirror to report a store that cannot be read.
func (s Server) admitReaders(ctx context.Context, r store.Reader) {
	readers := &statedir.Readers{Dir: s.StateDir, Log: s.Log}
	var read api.Base
	var group string
	upkeep.Repeat(ctx, func() {
		head, err := store.Get[records.ConfigHead](r, records.ConfigKey)
		if err != nil || head.Revision == 0 {
			return
		}
		if head.Base != read {
			overlay, err := store.GetBlob[state.Overlay](r, records.OverlayKey(head.Base))
			if err != nil {
				return
			}
			read = head.Base
			group = overlay.InForce.Server.AccountingGroup
		}
		readers.Admit(ctx, group)
	})
}
