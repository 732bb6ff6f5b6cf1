package httpapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// withRightsElsewhere tells a manager or operator who was refused as an ordinary user why their rights did not count.
func withRightsElsewhere(refused *api.Error, v *state.View, c access.Caller) *api.Error {
	if c.Role != access.User || c.Name == "" || c.Remote() {
		return refused
	}
	config := v.Settings.Spec
	hosts := slices.Concat([]string{c.Host, v.Site.Host}, config.Server.Hosts, spec.ExpandHosts(config.Server.ManagerHosts...))
	listed := func(entries []string) bool {
		return slices.ContainsFunc(hosts, func(host string) bool { return config.ListsUser(entries, c.Name, host) })
	}
	var role, setting string
	switch {
	case listed(config.Server.Managers):
		role, setting = "a manager", "server.managers"
	case listed(config.Server.Operators):
		role, setting = "an operator", "server.operators"
	default:
		return refused
	}
	why := fmt.Sprintf("those rights count only from the server's hosts and from server.managerHosts, which does not list %s", c.Host)
	if _, trusted := v.Settings.Access.Identify(c.User, c.Host); trusted {
		why = fmt.Sprintf("%s gives those rights only from other hosts than %s", setting, c.Host)
	}
	return api.Errorf(refused.Code, "%s", strings.TrimPrefix(fmt.Sprintf("%s; %s is %s, but %s", refused.Cause, c.Name, role, why), "; "))
}
