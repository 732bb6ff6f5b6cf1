package joining

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// findHost takes a host name with or without its domain, in any letter case.
func findHost(v *state.View, name string) (*state.Host, error) {
	short, _, _ := strings.Cut(name, ".")
	for _, spelling := range []string{name, short} {
		if h := v.Host(spelling); h != nil {
			return h, nil
		}
	}
	var alike []*state.Host
	for h := range v.Hosts() {
		own, _, _ := strings.Cut(h.Name, ".")
		if strings.EqualFold(h.Name, name) || strings.EqualFold(h.Name, short) || strings.EqualFold(own, name) {
			alike = append(alike, h)
		}
	}
	if len(alike) != 1 {
		return nil, refusal.Errorf(refusal.UnknownNode, "%.80q is not a node of cluster %s", name, v.Name())
	}
	return alike[0], nil
}

// mayJoin keeps a secret, which every image has, from standing for a host that is trusted with more than its own jobs.
func mayJoin(v *state.View, h *state.Host) error {
	switch {
	case slices.Contains(v.Settings.Spec.Server.Hosts, h.Name):
		return refusal.Errorf(refusal.Unauthorized, "%s is a head, which only torsion apply installs", h.Name)
	case h.Submits:
		return refusal.Errorf(refusal.Unauthorized, "%s is a submit host, which only torsion apply installs", h.Name)
	case h.Node == nil || h.Draining != nil:
		return refusal.Errorf(refusal.Unauthorized, "%s is no longer in the files", h.Name)
	case h.Away() != "":
		return refusal.Errorf(refusal.Unauthorized, "%s is away: %s", h.Name, h.Away())
	case !h.Node.Joinable:
		return refusal.Errorf(refusal.Unauthorized, "the files do not mark %s as joinable", h.Name)
	}
	return nil
}

func checkAbsent(h *state.Host) error {
	if h.Connected {
		return refusal.Errorf(refusal.BadState, "%s is connected, and no other can join in its place", h.Name)
	}
	return nil
}

// declaredAddress is a host name or an IP address.
func declaredAddress(h *state.Host) string {
	if h.Node != nil && h.Node.Address != "" {
		return strings.Trim(h.Node.Address, "[]")
	}
	return h.Name
}

const lookupTimeout = 10 * time.Second

func checkAddress(h *state.Host, from netip.Addr) error {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	declared := declaredAddress(h)
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", declared)
	if err != nil {
		return refusal.Errorf(refusal.Unauthorized, "the server cannot find the address of %s: %v", h.Name, err)
	}
	plain := func(a netip.Addr) netip.Addr { return a.Unmap().WithZone("") }
	if !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return plain(a) == plain(from) }) {
		return refusal.Errorf(refusal.Unauthorized, "%s may join only from its declared address, %s, and this is %s", h.Name, declared, plain(from))
	}
	return nil
}
