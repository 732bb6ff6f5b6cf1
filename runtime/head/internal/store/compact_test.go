package store

import (
	"context"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// failingCompaction is an etcd whose compaction ends with a given error.
type failingCompaction struct {
	clientv3.KV
	err error
}

func (f failingCompaction) Compact(context.Context, int64, ...clientv3.CompactOption) (*clientv3.CompactResponse, error) {
	return nil, f.err
}

func TestAFailedCompactionIsLogged(t *testing.T) {
	logAfter := func(ctx context.Context, err error) string {
		var log strings.Builder
		client := &clientv3.Client{KV: failingCompaction{err: err}}
		l := &Leader{etcdReader: etcdReader{ctx: ctx, client: client}, log: zerolog.New(&log)}
		l.compact(ctx, 7)
		return log.String()
	}
	if log := logAfter(t.Context(), rpctypes.ErrPermissionDenied); !strings.Contains(log, "cannot compact") || !strings.Contains(log, "permission denied") {
		t.Errorf("a refusal is logged as %q", log)
	}
	resigned, resign := context.WithCancel(t.Context())
	resign()
	if log := logAfter(t.Context(), nil) + logAfter(t.Context(), rpctypes.ErrCompacted) + logAfter(resigned, context.Canceled); log != "" {
		t.Errorf("what is no failure is logged as %q", log)
	}
}
