package reconcile

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// emptied reports whether hosts have been in this cluster, and the server has lost all knowledge of them.
// It may be running, if it was restarted after its state folder was wiped.
func (s *Session) emptied() bool {
	if !s.anyEnrolled() {
		return false
	}
	if !s.anyServer(hasStore) {
		return true
	}
	return s.status != nil && !slices.ContainsFunc(s.status.Hosts, func(h api.Host) bool { return h.Key != "" })
}

// checkEmptied leaves it to a person to give up the cluster's state: there may be a backup, or a disk that is not mounted.
func (s *Session) checkEmptied(p *Plan) error {
	wiped := s.emptied() || p.New && s.established
	if !s.unattended || !wiped {
		return nil
	}
	return fmt.Errorf("%s has lost the cluster's state, and is left as it is. "+
		"Bring the state back with torsion restore BACKUP, or begin with an empty queue by running torsion apply", s.servers[0].Name)
}

// skipUsedNumbers keeps an empty server from giving out ids again, whose output would overwrite that
// of the earlier jobs. It comes before any host is enrolled, and so before any user can submit.
func (r *run) skipUsedNumbers(ctx context.Context) error {
	if !r.emptied() {
		return nil
	}
	var mu sync.Mutex
	var highest int64
	hosts := those(r.hosts(), func(h *host) bool { return r.obstacle(h) == nil && h.state.Key != "" })
	failures := each(hosts, func(h *host) error {
		used, err := provision.UsedNumber(ctx, h.conn)
		mu.Lock()
		defer mu.Unlock()
		highest = max(highest, used)
		return err
	})
	if failures != nil {
		return fmt.Errorf("find the job numbers that have been used: %w", joined(failures))
	}
	numbered, err := r.client.NumberAbove(ctx, highest)
	if err != nil {
		return err
	}
	r.result.FirstJobNumber = numbered.Next
	r.fail(each(hosts, func(h *host) error { return provision.SaveFirstNumber(ctx, h.conn, numbered.Next) })...)
	return nil
}
