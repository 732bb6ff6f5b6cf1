package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

var errResting = errors.New("left alone for now, after a failure")

// survey reads every host that is declared or still installed. Only the server host must answer.
func (s *Session) survey(ctx context.Context) error {
	if _, err := s.Server(ctx); err != nil {
		return err
	}
	s.observe(ctx, s.declared)
	if err := cmp.Or(s.server.err, s.foreign(s.server)); err != nil {
		return &Failure{s.server.Name, err}
	}
	s.findRemoved()
	s.observe(ctx, s.removed)
	return context.Cause(ctx)
}

func (s *Session) observe(ctx context.Context, hosts []*host) {
	each(hosts, func(h *host) error {
		if h.state, h.err = nil, errResting; h.Server || !s.resting(h.Name) {
			if h.err = s.connect(ctx, h); h.err == nil {
				h.state, h.err = provision.Observe(ctx, h.conn)
			}
		}
		return nil
	})
}

// findRemoved lists the hosts that were installed and are no longer declared.
func (s *Session) findRemoved() {
	addresses := maps.Clone(s.server.state.Inventory.Addresses)
	for _, h := range s.declared {
		delete(addresses, h.Name)
	}
	for _, name := range s.Forget {
		delete(addresses, name)
	}
	for _, h := range s.removed { // from an earlier survey
		delete(addresses, h.Name)
	}
	for _, name := range slices.SortedFunc(maps.Keys(addresses), hostlist.Compare) {
		member := provision.Member{Name: name, ServerHost: s.server.Name}
		s.removed = append(s.removed, &host{Role: provision.Role{Member: member}, address: addresses[name]})
	}
}

// foreign says why a host that was read is not this cluster's to change under this name.
func (s *Session) foreign(h *host) error {
	switch is := h.state.Member; {
	case is == h.Member || is == provision.Member{} || s.Adopt:
		return nil
	case is.ServerHost != h.ServerHost:
		return fmt.Errorf("belongs to the cluster of the server %s; destroy that, or take the host over with apply --adopt", is.ServerHost)
	default:
		return fmt.Errorf("is installed as %s, which must be uninstalled first; apply --adopt renames it at once", is.Name)
	}
}

// installedAs reports whether a removed host has something of this cluster's to uninstall.
// Its machine may have gone to another cluster since, or stay in this one under another name.
func (s *Session) installedAs(h *host) bool {
	if !h.state.Installed || h.state.Member != h.Member && h.state.Member != (provision.Member{}) {
		return false
	}
	return !slices.ContainsFunc(s.declared, func(d *host) bool {
		return d.state != nil && d.state.Identity == h.state.Identity && s.foreign(d) == nil
	})
}

// checkDistinct refuses two names for one machine, which would fight over its mom.
func (s *Session) checkDistinct() error {
	names := map[string]string{}
	for _, h := range s.declared {
		if h.state == nil {
			continue
		}
		if other, ok := names[h.state.Identity]; ok {
			return fmt.Errorf("%s and %s are the same machine: give it one name in all its roles", other, h.Name)
		}
		names[h.state.Identity] = h.Name
	}
	return nil
}

// findReleases reads the programs for every architecture among the hosts.
func (s *Session) findReleases() error {
	for _, h := range s.declared {
		if h.state != nil && s.releases[h.state.Machine] == nil {
			r, err := provision.FindRelease(h.state.Machine, s.Programs)
			if err != nil {
				return &Failure{h.Name, err}
			}
			s.releases[h.state.Machine] = r
		}
	}
	return nil
}

// saveInventory records the hosts that have, or are about to have, Torsion on them.
func (s *Session) saveInventory(ctx context.Context) error {
	recorded := &s.server.state.Inventory.Addresses
	addresses := map[string]string{}
	for _, h := range s.hosts() {
		if address, ok := (*recorded)[h.Name]; ok {
			addresses[h.Name] = address
		}
		if h.state != nil && s.foreign(h) == nil {
			addresses[h.Name] = h.address
		}
	}
	if maps.Equal(addresses, *recorded) {
		return nil
	}
	if err := provision.SaveInventory(ctx, s.server.conn, addresses); err != nil {
		return &Failure{s.server.Name, err}
	}
	*recorded = addresses
	return nil
}
