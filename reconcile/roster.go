package reconcile

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// roster shares the server's status among all who wait for a change in it.
type roster struct {
	client *api.Client
	mu     sync.Mutex
	asked  time.Time
	hosts  map[string]api.Host
}

const pollEvery = 100 * time.Millisecond

// await returns once a status taken after the call satisfies done. A host that is not listed is zero.
func (r *roster) await(ctx context.Context, name string, done func(api.Host) bool) error {
	for {
		h, err := r.fresh(ctx, name)
		if err == nil && done(h) {
			return nil
		}
		select {
		case <-ctx.Done():
			return cmp.Or(err, ctx.Err())
		case <-time.After(pollEvery):
		}
	}
}

func (r *roster) fresh(ctx context.Context, name string) (api.Host, error) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked.Before(now) {
		asked := time.Now()
		status, err := r.client.Status(ctx)
		if err != nil {
			return api.Host{}, err
		}
		r.asked, r.hosts = asked, byName(status)
	}
	return r.hosts[name], nil
}

func byName(status api.Status) map[string]api.Host {
	hosts := make(map[string]api.Host, len(status.Hosts))
	for _, h := range status.Hosts {
		hosts[h.Name] = h
	}
	return hosts
}
