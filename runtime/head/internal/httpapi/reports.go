package httpapi

import (
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/report"
)

// Reports is the route that sums up the accounting files.
type Reports struct{ Accounting fs.FS }

func (h *Reports) addTo(mux *router) {
	// Reports take turns, since each may keep a processor busy for seconds.
	var reporting sync.Mutex
	op := reads("GET /v1/report", "Sum up usage, like torsion usage",
		param("from", "The first day, as YYYY-MM-DD."), param("to", "The last day."), param("by", "What to group by, such as user,queue."),
		repeated("user", "Only these users."), repeated("account", "Only these accounts."), flag("flat", "Accounts without those below them."))
	route(mux, op, func(r request, _ *api.None) (api.Report, error) {
		q := api.ReportQuery{From: r.FormValue("from"), To: r.FormValue("to"), By: strings.FieldsFunc(r.FormValue("by"), func(c rune) bool { return c == ',' })}
		q.Users, q.Accounts = r.Form["user"], r.Form["account"]
		q.Flat = r.FormValue("flat") == "true"
		onlyUser := ""
		if !r.view.Settings.Spec.Server.QueryOtherJobs && r.caller.Role < access.Operator {
			onlyUser = r.caller.Name
		}
		reporting.Lock()
		defer reporting.Unlock()
		return report.Make(r.Context(), h.Accounting, &r.view.Settings.Spec.Policy, q, onlyUser, time.Now())
	})
}
