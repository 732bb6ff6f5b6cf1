package web

import (
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/visitor"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// viewer is who looks at a page, and what they may see and do.
type viewer struct {
	// Visitor has LoggedIn, and a Caller if so.
	visitor.Visitor
	// TotalsOnly is whether to show no job, no name of anybody, and no text that somebody wrote.
	TotalsOnly bool

	rules *access.Rules
}

func viewerOf(who visitor.Visitor, v *state.View, showAllJobs bool) viewer {
	open := who.OnLoopback && (v.Settings.Spec.Server.QueryOtherJobs || showAllJobs)
	return viewer{Visitor: who, TotalsOnly: !who.LoggedIn && !open, rules: v.Settings.Access}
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

// stranger reports whether the viewer may be anybody who reaches the port.
func (w viewer) stranger() bool { return !w.LoggedIn && !w.OnLoopback }

// reads reports whether the viewer is shown what the commands keep for a role. The open pages on loopback show it too.
func (w viewer) reads(role access.Role) bool { return !w.TotalsOnly && (!w.LoggedIn || w.has(role)) }

// has reports whether the viewer is logged in with at least the role.
func (w viewer) has(role access.Role) bool { return w.LoggedIn && w.Caller.Role >= role }
