package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxNames bounds each list of a query.
const maxNames = 10_000

// List answers a query from the entries that were made since a time, whose zone the query's days are in.
func List(ctx context.Context, r store.Reader, q api.AuditQuery, since time.Time) (api.Audit, error) {
	f, err := newFilter(q, since)
	if err != nil {
		return api.Audit{}, refusal.Errorf(refusal.BadValue, "%v", err)
	}
	heads, err := readHeads(r)
	if err != nil {
		return api.Audit{}, err
	}
	l := listing{filter: f, Audit: api.Audit{Entries: []api.AuditEntry{}}}
	for _, h := range heads {
		if len(q.Actions) > 0 && !slices.Contains(q.Actions, h.Action) {
			continue
		}
		if err := l.read(ctx, r, h); err != nil {
			return api.Audit{}, fmt.Errorf("read the audit trail: %w", err)
		}
	}
	l.keepLatest()
	return l.Audit, nil
}

type listing struct {
	filter
	api.Audit
}

func (l *listing) read(ctx context.Context, r store.Reader, h head) error {
	// Were that entry gone, its age would have ended it and all before it, and not the bound.
	afterGap := ""
	if h.oldest() > 0 && l.users.admit(h.User) {
		afterGap = h.key(h.oldest())
	}
	return store.Each(r, h.prefix(), func(key string, e api.AuditEntry) error {
		if key == afterGap && e.Time.After(l.from) {
			l.Gaps = append(l.Gaps, api.AuditGap{User: h.User, Action: h.Action, OwnJobs: h.OwnJobs, Since: e.Time.In(l.from.Location())})
		}
		if l.matches(&e) {
			e.Time = e.Time.In(l.from.Location())
			l.Entries = append(l.Entries, e)
		}
		if len(l.Entries) > 2*l.limit {
			l.keepLatest()
		}
		return ctx.Err()
	})
}

func (l *listing) keepLatest() {
	slices.SortStableFunc(l.Entries, func(a, b api.AuditEntry) int { return a.Time.Compare(b.Time) })
	extra := max(0, len(l.Entries)-l.limit)
	l.Entries = slices.Delete(l.Entries, 0, extra)
	l.More += extra
}

// names is a set that admits all if it is empty.
type names map[string]bool

func namesOf(list []string) names {
	set := names{}
	for _, name := range list {
		set[name] = true
	}
	return set
}

func (n names) admit(name string) bool { return len(n) == 0 || n[name] }

type filter struct {
	from, end              time.Time // end is zero for none
	users, owners, targets names
	limit                  int
}

func newFilter(q api.AuditQuery, since time.Time) (filter, error) {
	f := filter{from: since, users: namesOf(q.Users), owners: namesOf(q.Owners), targets: namesOf(q.Targets), limit: q.Limit}
	if max(len(q.Users), len(q.Owners), len(q.Targets), len(q.Actions)) > maxNames {
		return f, fmt.Errorf("a filter has at most %d names", maxNames)
	}
	if q.Limit < 0 || q.Limit > api.MaxAuditLimit {
		return f, fmt.Errorf("the limit is from 1 to %d", api.MaxAuditLimit)
	}
	if q.Limit == 0 {
		f.limit = api.MaxAuditLimit
	}
	for _, action := range q.Actions {
		if !slices.Contains(api.AuditActions(), action) {
			return f, fmt.Errorf("there is no action %.40q; there are: %s", action, strings.Trim(fmt.Sprint(api.AuditActions()), "[]"))
		}
	}
	first, err := parseDay(q.From, since.Location())
	if err != nil {
		return f, err
	}
	if first.After(since) {
		f.from = first
	}
	last, err := parseDay(q.To, since.Location())
	if err != nil || q.To == "" {
		return f, err
	}
	if first.After(last) {
		return f, fmt.Errorf("the first day, %s, is after the last, %s", q.From, q.To)
	}
	f.end = last.AddDate(0, 0, 1)
	return f, nil
}

// parseDay gives the zero time for "".
func parseDay(text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	day, err := time.ParseInLocation("2006-1-2", text, zone)
	if err != nil {
		return day, fmt.Errorf("%.40q is not a day: write YYYY-MM-DD", text)
	}
	return day, nil
}

func (f *filter) matches(e *api.AuditEntry) bool {
	author, _, _ := spec.CutHost(e.Author)
	switch {
	case e.Time.Before(f.from) || !f.end.IsZero() && !e.Time.Before(f.end):
		return false
	case !f.users.admit(e.User) && (author == "" || !f.users.admit(author)):
		return false
	}
	return f.owners.admit(e.Owner) && (len(f.targets) == 0 || slices.ContainsFunc(e.Targets, func(target string) bool {
		// A queue, node or account is also known by its own name: batch for queues.batch.max.
		_, within, _ := strings.Cut(target, ".")
		isSetting := e.Action == api.AuditApply || e.Action == api.AuditOverride
		return f.covers(target) || isSetting && f.covers(within)
	}))
}

// covers reports whether the filter has the target, or something of which that is a part.
func (f *filter) covers(target string) bool {
	for i, c := range target {
		if (c == '.' || c == '[') && f.targets[target[:i]] {
			return true
		}
	}
	return f.targets[target]
}

// JobTargets are what to look for on behalf of a job: a change of an array is one of its elements, and the reverse.
func JobTargets(id job.ID) []string {
	if _, isElement := id.Index(); isElement {
		return []string{id.String(), id.Array().String()}
	}
	return []string{fmt.Sprint(id.Number())}
}
