// Package lookback answers questions about finished jobs: which there are, how one went, what
// it should have asked for, and how an array's elements are submitted again. It changes nothing.
package lookback

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	defaultLimit = 1000
	// maxListed bounds each list in a query.
	maxListed = 1000
)

// Asker is somebody who looks back at one moment.
type Asker struct {
	Store  store.Store
	View   *state.View
	Caller access.Caller
	Now    time.Time
}

// List is a page of the finished jobs that the caller may see.
func (a Asker) List(q api.PastQuery) (api.PastPage, error) {
	search, err := a.search(q)
	if err != nil {
		return api.PastPage{}, err
	}
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return api.PastPage{}, err
	}
	defer release()
	complete, err := history.Complete(r)
	if err != nil {
		return api.PastPage{}, err
	}
	limit := cmp.Or(q.Limit, defaultLimit)
	rows, err := search.Newest(r, limit+1)
	if err != nil {
		return api.PastPage{}, err
	}
	page := api.PastPage{Server: a.View.Name(), Incomplete: !complete}
	if len(rows) > limit {
		rows = rows[:limit]
		page.Next = &api.PastCursor{Ended: rows[limit-1].Ended, ID: rows[limit-1].ID}
	}
	if err := sumArrays(r, rows); err != nil {
		return api.PastPage{}, err
	}
	whole := make([]*job.Job, len(rows))
	if q.Records {
		whole, err = history.Records(r, rows)
		if err != nil {
			return api.PastPage{}, err
		}
	}
	page.Jobs = make([]api.PastJob, len(rows))
	for i := range rows {
		page.Jobs[i] = a.forReaders(&rows[i], whole[i])
	}
	return page, nil
}

// sumArrays gives the arrays among the rows what their elements used and cost, in one search for them all.
func sumArrays(r store.Reader, rows []history.Row) error {
	sums := map[job.ID]*elements{}
	search := history.Search{PastQuery: api.PastQuery{Elements: true}}
	for i := range rows {
		row := &rows[i]
		if row.Elements == nil {
			continue
		}
		sums[row.ID] = new(elements)
		search.Jobs = append(search.Jobs, row.ID)
		search.Owners = append(search.Owners, row.Owner)
		if search.From.IsZero() || row.Submitted.Before(search.From) {
			search.From = row.Submitted
		}
	}
	if len(sums) == 0 {
		return nil
	}
	slices.Sort(search.Owners)
	search.Owners = slices.Compact(search.Owners)
	err := search.Each(r, func(element history.Row) {
		if sum := sums[element.ID.Array()]; sum != nil {
			sum.add(&element)
		}
	})
	for i := range rows {
		if sum := sums[rows[i].ID]; sum != nil {
			sum.describe(&rows[i])
		}
	}
	return err
}

// forReaders takes nil for a row without its record.
func (a Asker) forReaders(row *history.Row, j *job.Job) api.PastJob {
	p := row.PastJob
	p.ExitStatus = wording.ExitStatus(p.Exit)
	if j != nil {
		p.Record = new(query.Job(a.View, j, a.Now))
		p.Record.Events = wording.Events(j.Events)
	}
	return p
}

func (a Asker) search(q api.PastQuery) (history.Search, error) {
	if err := checkQuery(q); err != nil {
		return history.Search{}, err
	}
	s := history.Search{PastQuery: q, Also: a.sees()}
	for _, text := range q.IDs {
		id, err := a.View.ParseID(text)
		if err != nil {
			return s, err
		}
		s.Jobs = append(s.Jobs, id)
	}
	s.Accounts = a.withDescendants(q.Accounts)
	if s.From.Before(a.oldest()) {
		s.From = a.oldest()
	}
	if len(s.Owners) == 0 && a.seesOnlyOwn() { // the quickest way to pass over the others
		s.Owners = []string{a.Caller.Name}
	}
	return s, nil
}

func (a Asker) withDescendants(accounts []string) []string {
	config := a.View.Settings.Spec
	all := slices.Clone(accounts)
	for name := range config.Accounts {
		if slices.ContainsFunc(accounts, func(top string) bool { return config.AccountWithin(name, top) }) {
			all = append(all, name)
		}
	}
	return all
}

// oldest is the earliest end that is remembered. Blocks go whole, so the store may have earlier ones.
func (a Asker) oldest() time.Time {
	return a.Now.Add(-history.BoundsOf(a.View.Settings.Spec.Server.JobHistory).Keep)
}

func (a Asker) sees() func(*history.Row) bool {
	j := new(job.Job)
	return func(r *history.Row) bool {
		j.Owner, j.Account = r.Owner, r.Account
		return query.Sees(a.View, a.Caller, j)
	}
}

func (a Asker) seesOnlyOwn() bool {
	if query.Sees(a.View, a.Caller, new(job.Job)) {
		return false
	}
	for account := range a.View.Settings.Spec.Accounts {
		if a.Caller.Coordinates(account) {
			return false
		}
	}
	return true
}

func checkQuery(q api.PastQuery) error {
	most := api.MaxPastJobs
	if q.Records {
		most = api.MaxPastRecords
	}
	switch {
	case q.Limit < 0 || q.Limit > most:
		return refusal.Errorf(refusal.BadValue, "the limit of this page must be from 1 to %d", most)
	case max(len(q.IDs), len(q.Owners), len(q.Accounts), len(q.Queues)) > maxListed:
		return refusal.Errorf(refusal.BadValue, "a query may name %d each of jobs, users, accounts and queues", maxListed)
	case len(q.Name) > job.MaxName:
		return refusal.Errorf(refusal.BadValue, "the name is longer than %d bytes", job.MaxName)
	}
	return checkOutcomes(q.Outcomes)
}

func checkOutcomes(outcomes []api.JobOutcome) error {
	if len(outcomes) > maxListed {
		return refusal.Errorf(refusal.BadValue, "a query may name %d outcomes", maxListed)
	}
	known := api.JobOutcomes()
	for _, o := range outcomes {
		if !slices.Contains(known, o) {
			return refusal.Errorf(refusal.BadValue, "there is no outcome %.40q: use %s", o, listOf(known))
		}
	}
	return nil
}

func listOf(outcomes []api.JobOutcome) string {
	words := make([]string, len(outcomes))
	for i, o := range outcomes {
		words[i] = string(o)
	}
	return strings.Join(words, ", ")
}
