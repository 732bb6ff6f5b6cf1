package query

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Identify says who a user on a host is. A mere compute node speaks only for users who have a job on it.
func Identify(v *state.View, u account.User, host string) (access.Caller, error) {
	c, trusted := v.Settings.Access.Identify(u, host)
	if !trusted && !speaksFor(v, host, u.Name) {
		return c, refusal.Errorf(refusal.Unauthorized, "%s is no submit host, and %s has no job on it", host, u.Name)
	}
	return c, nil
}

func speaksFor(v *state.View, host, user string) bool {
	h := v.Host(host)
	if h == nil {
		return false
	}
	owns := func(t state.Tenant) bool { return t.Owner == user }
	return h.Submits || v.Settings.Spec.Server.AllowNodeSubmit || slices.ContainsFunc(h.Tenants, owns)
}

// Sees reports whether the job is shown to the caller.
func Sees(v *state.View, c access.Caller, j *job.Job) bool { return v.Settings.Access.Sees(c, j) }
