package web

import (
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/login"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// viewer is who looks at a page, and what they may see and do.
type viewer struct {
	// Visitor has LoggedIn, and a Caller if so.
	login.Visitor
	// TotalsOnly is whether to show no job, no name of anybody, and no text that somebody wrote.
	TotalsOnly bool

	rules *access.Rules
}

func viewerOf(visitor login.Visitor, v *state.View, showAllJobs bool) viewer {
	open := visitor.OnLoopback && (v.Settings.Spec.Server.QueryOtherJobs || showAllJobs)
	return viewer{Visitor: visitor, TotalsOnly: !visitor.LoggedIn && !open, rules: v.Settings.Access}
}

// needsLogin answers a visitor who must log in first. Its page says how to.
var needsLogin = problem{http.StatusForbidden, "Log in to see this page."}

// anyone is the caller of a query whose answer is not to be narrowed to one user's.
var anyone = access.Caller{Role: access.Operator}

// asks is the caller to give to a query. It narrows nothing for a viewer who is not logged in,
// so a page checks TotalsOnly first, and never takes a right from it.
func (w viewer) asks() access.Caller {
	if w.LoggedIn {
		return w.Caller
	}
	return anyone
}

// sees reports whether the job is shown, as by qstat.
func (w viewer) sees(j *job.Job) bool { return !w.TotalsOnly && w.rules.Sees(w.asks(), j) }

// seesAll reports whether every job is shown, which spares asking about each.
func (w viewer) seesAll() bool { return w.sees(new(job.Job)) }

// oversees reports whether the viewer may hold and delete the job.
func (w viewer) oversees(j *job.Job) bool { return w.LoggedIn && w.Caller.Oversees(j) }

// controls reports whether the viewer may change the job and see its output.
func (w viewer) controls(j *job.Job) bool { return w.LoggedIn && w.Caller.Controls(j) }

// has reports whether the viewer is logged in with at least the role.
func (w viewer) has(role access.Role) bool { return w.LoggedIn && w.Caller.Role >= role }
