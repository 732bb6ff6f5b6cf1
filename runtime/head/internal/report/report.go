// Package report adds up the accounting files.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// tries is how often a report begins anew because a rotator has renamed a file under it.
const tries = 3

// groupings are the fields of a record that a report can be by.
var groupings = [...]string{"user", "group", "account", "queue"}

type names [len(groupings)]string

func (n names) compare(o names) int { return slices.Compare(n[:], o[:]) }

type sums struct {
	api.Report
	rows            map[names]*api.ReportRow
	reader          accounting.Reader
	policy          *spec.Policy
	users, accounts map[string]bool
}

// Make reads the daily files in books. With onlyUser it counts no one else's runs, but for
// those of the accounts which that user coordinates.
func Make(ctx context.Context, books fs.FS, policy *spec.Policy, q api.ReportQuery, onlyUser string, now time.Time) (api.Report, error) {
	first, last, err := complete(&q, now)
	if err != nil {
		return api.Report{}, refusal.Errorf(refusal.BadValue, "%v", err)
	}
	empty := api.Report{ReportQuery: q, OnlyUser: onlyUser, Coordinated: coordinated(policy, onlyUser)}
	if onlyUser != "" && empty.Coordinated == nil && slices.ContainsFunc(q.Users, func(user string) bool { return user != onlyUser }) {
		return api.Report{}, refusal.Errorf(refusal.Unauthorized, "server.queryOtherJobs is false, so only operators and coordinators see another user's usage")
	}
	var s *sums
	for range tries {
		s = &sums{Report: empty, rows: map[names]*api.ReportRow{}, policy: policy, users: setOf(q.Users), accounts: setOf(q.Accounts)}
		err = s.read(ctx, books, first, last)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return api.Report{}, fmt.Errorf("read the accounting files: %w", err)
	}
	s.Rows = s.rollUp()
	return s.Report, nil
}

// complete checks a query and fills in its defaults.
func complete(q *api.ReportQuery, now time.Time) (first, last time.Time, err error) {
	if len(q.By) == 0 {
		q.By = []string{"user"}
	}
	for i, by := range q.By {
		if !slices.Contains(groupings[:], by) || slices.Contains(q.By[:i], by) {
			return first, last, fmt.Errorf("cannot report by %.40q: name each of user, group, account and queue at most once", by)
		}
	}
	q.To = cmp.Or(q.To, now.Format(time.DateOnly))
	if last, err = parseDay(q.To); err != nil {
		return first, last, err
	}
	q.From = cmp.Or(q.From, last.Format("2006-01")+"-01")
	if first, err = parseDay(q.From); err == nil && first.After(last) {
		err = fmt.Errorf("the first day, %s, is after the last, %s", q.From, q.To)
	}
	return first, last, err
}

func parseDay(text string) (time.Time, error) {
	day, err := time.Parse("2006-1-2", text)
	if err != nil {
		return day, fmt.Errorf("%.40q is not a day: write YYYY-MM-DD", text)
	}
	return day, nil
}

func (s *sums) read(ctx context.Context, books fs.FS, first, last time.Time) error {
	days, err := accounting.Days(books, ".")
	if err != nil {
		return err
	}
	for _, day := range days {
		if day.Date.Before(first) || day.Date.After(last) {
			continue
		}
		if err := cmp.Or(ctx.Err(), day.Read(books, "", s.take)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sums) take(at logfile.Position, line string) error {
	switch e, err := s.reader.Parse(line); {
	case err != nil:
		s.Damaged, s.FirstDamaged = s.Damaged+1, cmp.Or(s.FirstDamaged, at.String())
	case e != nil && s.counts(e):
		s.add(e)
	}
	return nil
}

// counts reports whether the caller may see the run, and has asked for it.
func (s *sums) counts(e *accounting.End) bool {
	if s.OnlyUser != "" && s.OnlyUser != e.User && !s.policy.Coordinates(s.OnlyUser, e.Account) {
		return false
	}
	return (len(s.users) == 0 || s.users[e.User]) && s.selects(e.Account)
}

// selects reports whether the query covers an account.
func (s *sums) selects(account string) bool {
	if len(s.accounts) == 0 {
		return true
	}
	for name := range s.policy.Lineage(account) {
		if s.accounts[name] {
			return true
		}
	}
	return false
}

func (s *sums) add(e *accounting.End) {
	all := names{e.User, e.Group, e.Account, e.Queue}
	var key names
	for i, by := range s.By {
		key[i] = all[slices.Index(groupings[:], by)]
	}
	if s.rows[key] == nil {
		s.rows[key] = new(api.ReportRow)
	}
	row := rowOf(e)
	add(s.rows[key], &row)
	add(&s.Total, &row)
}

func setOf(list []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range list {
		set[name] = true
	}
	return set
}

// coordinated lists the accounts that name the user as a coordinator.
func coordinated(policy *spec.Policy, user string) (accounts []string) {
	for name, a := range policy.Accounts {
		if user != "" && slices.Contains(a.Coordinators, user) {
			accounts = append(accounts, name)
		}
	}
	slices.Sort(accounts)
	return accounts
}
