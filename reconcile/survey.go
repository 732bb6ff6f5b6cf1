package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

var errResting = errors.New("left alone for now, after a failure")

// survey reads every host that is declared or still installed. Only one server host must answer.
func (s *Session) survey(ctx context.Context) error {
	if _, err := s.Server(ctx); err != nil {
		return err
	}
	s.observeAwake(ctx)
	if failures := each(s.servers, s.obstacle); len(failures) == len(s.servers) {
		return joined(failures)
	}
	s.surveyRemoved(ctx)
	return context.Cause(ctx)
}

func (s *Session) surveyRemoved(ctx context.Context) {
	s.findRemoved()
	s.observe(ctx, s.removed)
}

func (s *Session) observe(ctx context.Context, hosts []*host) {
	each(hosts, func(h *host) error {
		if s.sleeps(h) && !s.awaited(h.Name) { // a restored server wakes even the nodes that are on
			h.state, h.err = nil, errAsleep
			return nil
		}
		if h.state, h.err = nil, errResting; h.Server || !s.resting(h.Name) {
			if h.err = s.connect(ctx, h); h.err == nil {
				h.state, h.err = provision.Observe(ctx, h.conn)
			}
			if h.err == nil {
				h.state.ObserveSSHD(ctx, h.conn, h.Role)
			}
		}
		return nil
	})
}

// findRemoved lists the hosts that were installed and are no longer declared.
func (s *Session) findRemoved() {
	listed := s.inventory()
	addresses := maps.Clone(listed)
	for name, h := range s.known {
		_, isListed := listed[name]
		if !isListed && h.Node && h.Key != "" { // it has joined by itself, or only a backup names it
			addresses[name] = h.Address
		}
	}
	for _, h := range s.declared {
		delete(addresses, h.Name)
	}
	maps.DeleteFunc(addresses, func(name, _ string) bool { return s.leavesAlone(name) })
	for _, name := range s.Forget {
		delete(addresses, name)
	}
	for _, h := range s.removed { // from an earlier survey
		delete(addresses, h.Name)
	}
	for _, name := range slices.SortedFunc(maps.Keys(addresses), hostlist.Compare) {
		role := provision.Role{Member: provision.Member{Name: name, Servers: s.servers[0].Servers}, Port: s.spec.Server.Port}
		for _, server := range s.servers {
			role.ServerAddresses = append(role.ServerAddresses, cmp.Or(s.spec.Server.Address, server.address, server.Name))
		}
		_, isListed := listed[name]
		s.removed = append(s.removed, &host{Role: role, address: addresses[name], unlisted: !isListed})
	}
}

// foreign says why a host that was read is not this cluster's to change under this name.
func (s *Session) foreign(h *host) error {
	if s.Adopt || h.Server && s.restoring {
		return nil
	}
	return s.otherwiseInstalled(h)
}

func (s *Session) otherwiseInstalled(h *host) error {
	is := h.state.Member
	sameServer := slices.ContainsFunc(is.Servers, func(name string) bool { return slices.Contains(h.Servers, name) })
	switch {
	case is.Name == "":
		return nil
	case h.state.Key != "" && h.state.Key == s.known[h.Name].Key: // a restored server knows its hosts
		return nil
	case !sameServer:
		return fmt.Errorf("belongs to the cluster of the server %s; destroy that, or take the host over with apply --adopt", strings.Join(is.Servers, ", "))
	case is.Name != h.Name:
		return fmt.Errorf("is installed as %s, which must be uninstalled first; apply --adopt renames it at once", is.Name)
	}
	return nil
}

// installedAs reports whether a removed host has something of this cluster's to uninstall.
// Its machine may have gone to another cluster since, or stay in this one under another name.
func (s *Session) installedAs(h *host) bool {
	if !h.state.Installed || s.otherwiseInstalled(h) != nil {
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
	for _, h := range slices.Concat(s.declared, those(s.removed, s.misdirected)) {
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

// inventory is all that the server hosts have recorded. One that was away may know less than the others.
func (s *Session) inventory() map[string]string {
	addresses := map[string]string{}
	for _, h := range s.serversSeen() {
		maps.Copy(addresses, h.state.Inventory.Addresses)
	}
	return addresses
}

// saveInventory records the hosts that have, or are about to have, Torsion on them.
func (s *Session) saveInventory(ctx context.Context) error {
	recorded, addresses := s.inventory(), map[string]string{}
	for name, address := range recorded {
		if s.leavesAlone(name) && !slices.Contains(s.Forget, name) {
			addresses[name] = address
		}
	}
	for _, h := range s.hosts() {
		if address, ok := recorded[h.Name]; ok {
			addresses[h.Name] = address
		}
		if s.obstacle(h) == nil && !h.spared() {
			addresses[h.Name] = h.address
		}
	}
	return joined(each(s.serversSeen(), func(h *host) error {
		if maps.Equal(addresses, h.state.Inventory.Addresses) {
			return nil
		}
		h.state.Inventory.Addresses = addresses
		return provision.SaveInventory(ctx, h.conn, addresses)
	}))
}
