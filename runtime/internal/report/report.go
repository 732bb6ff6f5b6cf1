// Package report adds up the accounting files.
package report

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

const (
	dayName = "20060102"
	// maxLine is far above the record of a job on every node of the largest cluster.
	maxLine = 64 << 20
)

// groupings are the fields of a record that a report can be by.
var groupings = [...]string{"user", "group", "account", "queue"}

type names [len(groupings)]string

type sums struct {
	api.Report
	rows map[names]*api.ReportRow
}

// Make reads the daily files in books. With onlyUser it counts no one else's runs.
func Make(ctx context.Context, books fs.FS, q api.ReportQuery, onlyUser string, now time.Time) (api.Report, error) {
	first, last, err := complete(&q, now)
	if err != nil {
		return api.Report{}, api.Errorf(api.BadValue, "%v", err)
	}
	files, err := fs.ReadDir(books, ".")
	if err != nil {
		return api.Report{}, fmt.Errorf("read the accounting folder: %w", err)
	}
	s := &sums{api.Report{ReportQuery: q, OnlyUser: onlyUser, Rows: []api.ReportRow{}}, map[names]*api.ReportRow{}}
	done := "" // a day that is being compressed has both files
	for _, file := range files {
		day := strings.TrimSuffix(file.Name(), ".gz")
		if t, err := time.Parse(dayName, day); err != nil || t.Before(first) || t.After(last) || day == done {
			continue
		}
		if err := cmp.Or(ctx.Err(), s.read(books, file.Name())); err != nil {
			return api.Report{}, fmt.Errorf("read the accounting file %s: %w", file.Name(), err)
		}
		done = day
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

func (s *sums) read(books fs.FS, name string) error {
	file, err := books.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text := io.Reader(file)
	if strings.HasSuffix(name, ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	for n := 1; lines.Scan(); n++ {
		switch r, err := parse(lines.Bytes()); {
		case err != nil:
			s.Damaged, s.FirstDamaged = s.Damaged+1, cmp.Or(s.FirstDamaged, fmt.Sprint(name, ":", n))
		case r != nil && (s.OnlyUser == "" || s.OnlyUser == r.names[0]):
			s.add(r)
		}
	}
	return lines.Err()
}

func (s *sums) add(r *run) {
	var key names
	for i, by := range s.By {
		key[i] = r.names[slices.Index(groupings[:], by)]
	}
	if s.rows[key] == nil {
		s.rows[key] = &api.ReportRow{Names: slices.Clone(key[:len(s.By)])}
	}
	for _, row := range []*api.ReportRow{s.rows[key], &s.Total} {
		if row.Runs++; r.failed {
			row.Failed++
		}
		row.ProcHours += float64(r.procs) * r.wall.Std().Hours()
		row.GPUHours += float64(r.gpus) * r.wall.Std().Hours()
		row.CPUHours += r.cpu.Std().Hours()
		row.WaitHours += r.wait.Hours()
	}
}
