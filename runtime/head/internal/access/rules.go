package access

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Rules give out roles under one configuration.
type Rules struct {
	config         *spec.Spec
	host           string
	rootIsOrdinary bool
	managerHosts   map[string]bool
}

// NewRules is for the server that runs on host. With rootIsOrdinary, root has no role of its own.
func NewRules(config *spec.Spec, host string, rootIsOrdinary bool) *Rules {
	r := &Rules{config: config, host: host, rootIsOrdinary: rootIsOrdinary, managerHosts: map[string]bool{}}
	for _, name := range spec.ExpandHosts(config.Server.ManagerHosts...) {
		r.managerHosts[name] = true
	}
	return r
}

// Identify gives a user on a host a role. Root on a host can pose as anyone there,
// so rights count only from the hosts that the site trusts with them.
func (r *Rules) Identify(u account.User, host string) (c Caller, trusted bool) {
	c = Caller{User: u, Host: host, policy: &r.config.Policy}
	onServer := r.OnServer(host)
	if !onServer && !r.managerHosts[host] {
		return c, false
	}
	switch {
	case onServer && u.UID == 0 && !r.rootIsOrdinary:
		c.Role = Root
	case r.config.ListsUser(r.config.Server.Managers, u.Name, host):
		c.Role = Manager
	case r.config.ListsUser(r.config.Server.Operators, u.Name, host):
		c.Role = Operator
	}
	return c, true
}

// OnServer reports whether the host is one of the server's.
func (r *Rules) OnServer(host string) bool {
	return host == r.host || slices.Contains(r.config.Server.Hosts, host)
}

// Sees reports whether the job is shown to the caller.
func (r *Rules) Sees(c Caller, j *job.Job) bool {
	return r.config.Server.QueryOtherJobs || c.Oversees(j)
}
