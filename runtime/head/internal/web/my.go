package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/counts"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxScopes bounds the accounts that a coordinator is offered at the top of the page. The others are in its table.
const maxScopes = 8

// myPage is the viewer's own jobs, or those of an account that they coordinate.
type myPage struct {
	jobLists
	Scopes []choice
	// Running and Waiting count all the jobs, whatever the search.
	Running, Waiting int
	Usage            usageRow
	Accounts         []usageRow
	MoreAccounts     int
	// Priced says that budgets count charges, not plain processor-hours.
	Priced bool
}

// usageRow is what a user or an account has used, and may yet.
type usageRow struct {
	shareRow
	Hours float64 // of processors, by ended runs
	// Efficiency is how much of those hours the processors worked.
	Efficiency format.Percent
	// Spent and Reserved are parts of the budget.
	Spent, Reserved format.Percent
	// Link is set for a coordinator.
	Link string
}

func (s *Site) my(v visit) (*myPage, error) {
	if !v.viewer.LoggedIn {
		return nil, needsLogin
	}
	filter, err := filterOf(v)
	if err != nil {
		return nil, err
	}
	filter.Account = v.FormValue("account")
	if filter.Account == "" {
		filter.Owner = v.viewer.Caller.Name
	} else if !v.viewer.Caller.Coordinates(filter.Account) {
		return nil, problem{http.StatusForbidden, fmt.Sprintf("You do not coordinate account %.80s.", filter.Account)}
	}
	p := &myPage{jobLists: jobLists{jobFilter: filter, view: v.view, Time: v.now}}
	running, waiting, charged := p.unfinished(v)
	p.Scopes = scopesOf(v, filter.Account)
	p.addUsage(v, charged)
	// The history has a job from the moment that it ends.
	return p, s.fill(v, &p.jobLists,
		subQueue{name: "running", kind: activeJobs, jobs: catalog.Of(running)},
		subQueue{name: "waiting", kind: waitingJobs, jobs: catalog.Of(waiting)},
		subQueue{name: "past", kind: finishedJobs, jobs: catalog.Of(nil)})
}

// unfinished reads the view itself, so that what a user has just done shows at once. charged has the jobs' accounts.
func (p *myPage) unfinished(v visit) (running, waiting []query.Counted, charged map[string]bool) {
	within := map[string]bool{}
	config := v.view.Settings.Spec
	for name := range config.Accounts {
		within[name] = p.Account != "" && config.AccountWithin(name, p.Account)
	}
	charged = map[string]bool{}
	mine := func(c counts.Class) bool { return c.Owner == p.Owner || p.Account != "" && within[c.Account] }
	for _, record := range slices.Concat(query.OfClasses(v.view, job.Active, mine), query.OfClasses(v.view, job.Waiting, mine)) {
		j := record.Kind()
		charged[j.Account] = true
		counted := query.Counted{Job: record, Count: j.Size()}
		if j.Phase == job.Active {
			running = append(running, counted)
			p.Running++
		} else {
			waiting = append(waiting, counted)
			p.Waiting += counted.Count
		}
	}
	return running, waiting, charged
}

func accountLink(name string) string { return "my?account=" + url.QueryEscape(name) }

// scopesOf offers a coordinator the topmost of their accounts, and the chosen one.
func scopesOf(v visit, chosen string) []choice {
	accounts, caller := v.view.Settings.Spec.Accounts, v.viewer.Caller
	scopes := []choice{{"My jobs", "my", chosen == ""}}
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		topmost := name != spec.Each && caller.Coordinates(name) && !caller.Coordinates(accounts[name].Parent)
		if name == chosen || topmost && len(scopes) <= maxScopes {
			scopes = append(scopes, choice{name, accountLink(name), name == chosen})
		}
	}
	if len(scopes) == 1 {
		return nil
	}
	return scopes
}

// accountsShown is the viewer's own or the chosen one, those that the jobs are charged to, and all above them, whose budgets bind too.
func (p *myPage) accountsShown(v visit, charged map[string]bool) map[string]bool {
	config, caller := v.view.Settings.Spec, v.viewer.Caller
	names := slices.Collect(maps.Keys(charged))
	if p.Account == "" {
		names = append(names, v.view.LastPass.Policy.AccountsOf(caller.Name, caller.GroupNames())...)
	}
	for name := range config.Accounts {
		if caller.Coordinates(name) && (p.Account == "" || config.AccountWithin(name, p.Account)) {
			names = append(names, name)
		}
	}
	shown := map[string]bool{}
	for _, name := range names {
		for above := range config.Lineage(name) {
			shown[above] = above != spec.Each
		}
	}
	return shown
}

func (p *myPage) addUsage(v visit, charged map[string]bool) {
	usage := query.Usage(v.view, v.viewer.Caller, v.now)
	p.Priced = usage.Priced
	shown := p.accountsShown(v, charged)
	var accounts []api.Subject
	for _, subject := range usage.Subjects {
		isAccount := subject.Kind == "account"
		if isAccount && subject.Name == p.Account || subject.Kind == "user" && subject.Name == p.Owner {
			p.Usage = usageRowOf(subject)
		}
		if isAccount && shown[subject.Name] {
			accounts = append(accounts, subject)
		}
	}
	p.MoreAccounts = max(0, len(accounts)-maxShares)
	for _, subject := range topLevels(accounts) {
		row := usageRowOf(subject)
		if v.viewer.Caller.Coordinates(subject.Name) {
			row.Link = accountLink(subject.Name)
		}
		p.Accounts = append(p.Accounts, row)
	}
}

func usageRowOf(s api.Subject) usageRow {
	row := usageRow{shareRow: shareRowOf(ofParent(s), 100), Hours: s.Totals.ProcSeconds / 3600, Efficiency: format.PercentOf(s.Totals.CPU, s.Totals.ProcSeconds)}
	if b := s.Balance; b != nil {
		row.Spent = format.PercentOf(b.Spent, b.Hours)
		row.Reserved = min(100-row.Spent, format.PercentOf(b.Reserved, b.Hours))
	}
	return row
}

// Of says what the row's share is a part of.
func (r usageRow) Of() string {
	if r.Level != nil && r.Level.Parent != "" {
		return r.Level.Parent
	}
	return "the cluster"
}
