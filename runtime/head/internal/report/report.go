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
)

// tries is how often a report begins anew because a rotator has renamed a file under it.
const tries = 3

// groupings are the fields of a record that a report can be by.
var groupings = [...]string{"user", "group", "account", "queue"}

type names [len(groupings)]string

type sums struct {
	api.Report
	rows   map[names]*api.ReportRow
	reader accounting.Reader
}

// Make reads the daily files in books. With onlyUser it counts no one else's runs.
func Make(ctx context.Context, books fs.FS, q api.ReportQuery, onlyUser string, now time.Time) (api.Report, error) {
	first, last, err := complete(&q, now)
	if err != nil {
		return api.Report{}, refusal.Errorf(refusal.BadValue, "%v", err)
	}
	var s *sums
	for range tries {
		s = &sums{Report: api.Report{ReportQuery: q, OnlyUser: onlyUser, Rows: []api.ReportRow{}}, rows: map[names]*api.ReportRow{}}
		err = s.read(ctx, books, first, last)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return api.Report{}, fmt.Errorf("read the accounting files: %w", err)
	}
	for _, row := range s.rows {
		s.Rows = append(s.Rows, *row)
	}
	slices.SortFunc(s.Rows, func(a, b api.ReportRow) int {
		return cmp.Or(cmp.Compare(b.ProcHours, a.ProcHours), slices.Compare(a.Names, b.Names))
	})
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
	case e != nil && (s.OnlyUser == "" || s.OnlyUser == e.User):
		s.add(e)
	}
	return nil
}

func (s *sums) add(e *accounting.End) {
	all := names{e.User, e.Group, e.Account, e.Queue}
	var key names
	for i, by := range s.By {
		key[i] = all[slices.Index(groupings[:], by)]
	}
	if s.rows[key] == nil {
		s.rows[key] = &api.ReportRow{Names: slices.Clone(key[:len(s.By)])}
	}
	for _, row := range []*api.ReportRow{s.rows[key], &s.Total} {
		if row.Runs++; e.Failed {
			row.Failed++
		}
		row.ProcHours += float64(cmp.Or(e.Slots, e.Procs)) * e.Wall.Std().Hours()
		row.GPUHours += float64(e.GPUs) * e.Wall.Std().Hours()
		row.CPUHours += e.CPU.Std().Hours()
		if e.Eligible > 0 && e.Start > e.Eligible {
			row.WaitHours += float64(e.Start-e.Eligible) / time.Hour.Seconds()
		}
	}
}
