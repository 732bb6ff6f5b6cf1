package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Demolition is what Destroy is about to remove.
type Demolition struct {
	Cluster string
	Hosts   []string
	// Jobs is nil if the server does not answer.
	Jobs *api.Counts
	// Etcd, if set, keeps its keys.
	Etcd *spec.Etcd
}

// Destroy kills all jobs and takes Torsion off every host, if approve returns nil. The server hosts go last,
// and only if all others went, since they have the list of them.
func (s *Session) Destroy(ctx context.Context, approve func(Demolition) error) (*Result, error) {
	ctx, release, err := s.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	s.resting = func(name string) bool { return slices.Contains(s.Forget, name) }
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	doomed := those(s.declared, func(h *host) bool {
		return !s.resting(h.Name) && (h.err != nil || h.state.Installed && s.foreign(h) == nil)
	})
	doomed = append(doomed, those(s.removed, func(h *host) bool { return h.err != nil || s.installedAs(h) })...)
	result := &Result{Changed: []string{}, Away: s.Away()}
	if len(doomed) == 0 {
		return result, nil
	}
	if err := approve(s.demolition(doomed)); err != nil {
		return nil, err
	}

	if err := s.wake(ctx, those(doomed, (*host).asleep)); err != nil {
		return nil, err
	}
	s.Progress.Begin(len(doomed))
	defer s.Progress.End()
	remove := func(h *host) (err error) {
		defer func() { s.Progress.Done(h.Name, "done", err) }()
		switch {
		case h.err != nil:
			return cannotUninstall(h)
		case h.Server && result.Failures != nil:
			return errors.New("kept until the other hosts are uninstalled")
		}
		s.Progress.Doing(h.Name, "uninstalling")
		h.undelivered, err = provision.Remove(ctx, h.conn, h.Server || h.state.HasStore)
		return err
	}
	for _, server := range []bool{false, true} {
		result.Failures = append(result.Failures, each(those(doomed, func(h *host) bool { return h.Server == server }), remove)...)
	}
	result.noteUndelivered(doomed)
	for _, h := range doomed {
		if !result.failed(h.Name) {
			result.Changed = append(result.Changed, h.Name)
		}
	}
	return result, nil
}

func (s *Session) demolition(hosts []*host) Demolition {
	d := Demolition{Cluster: s.spec.Server.Name, Etcd: s.spec.Store.Etcd}
	for _, h := range hosts {
		d.Hosts = append(d.Hosts, h.Name)
	}
	if s.status != nil {
		d.Jobs = &s.status.Jobs
	}
	return d
}
