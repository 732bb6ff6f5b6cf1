package delivery

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// PlaceOutput has each stream written straight to its file, if this node can reach the
// file's folder. The others are spooled and delivered as usual.
func (s *Service) PlaceOutput(ctx context.Context, o *runfolder.Order) {
	found, order := make(chan map[string]string, 1), *o
	go func() { // the file system may hang
		files := map[string]string{}
		_ = order.User.Do(func() error { // on failure none is placed
			for _, stream := range order.Spooled() {
				host, out, _ := s.hostsFor(ctx, &order).target(stream, order.Path(stream))
				if host != "" {
					continue
				}
				file := out.File()
				if _, err := os.Stat(filepath.Dir(file)); err == nil {
					files[stream] = file
				}
			}
			return nil
		})
		found <- files
	}()
	select {
	case o.InPlace = <-found:
	case <-ctx.Done():
	case <-time.After(transfer.Stall):
	}
}
