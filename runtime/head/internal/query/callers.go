package query

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Identify says who a user on a host is. A mere compute node speaks only for users who have a job on it,
// so nobody is a coordinator there.
func Identify(v *state.View, u account.User, host string) (access.Caller, error) {
	c, trusted := v.Settings.Access.Identify(u, host)
	h := v.Host(host)
	if trusted || h != nil && (h.Submits || v.Settings.Spec.Server.AllowNodeSubmit) {
		return c, nil
	}
	owns := func(t *state.Tenant) bool { return t.Owner == u.Name }
	if h == nil || !slices.ContainsFunc(h.Tenants, owns) {
		return c, refusal.Errorf(refusal.Unauthorized, "%s is no submit host, and %s has no job on it", host, u.Name)
	}
	return c.WithoutCoordinating(), nil
}

// Sees reports whether the job is shown to the caller.
func Sees(v *state.View, c access.Caller, j *job.Job) bool { return v.Settings.Access.Sees(c, j) }
