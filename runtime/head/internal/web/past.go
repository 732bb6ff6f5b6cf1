package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/lookback"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// searchedAtOnce is about how many jobs of the history one page looks through.
const searchedAtOnce = 20_000

func (s *Site) asker(v visit) lookback.Asker {
	return lookback.Asker{Store: s.store, View: v.view, Caller: anyone, Now: v.now}
}

// addPast continues the list of finished jobs with up to limit that have left qstat.
func (s *Site) addPast(v visit, l *jobLists, list *jobList, limit int) error {
	after, err := parseCursor(v.FormValue("before"))
	if err != nil {
		return err
	}
	terms := strings.Fields(strings.ToLower(l.Search))
	q := api.PastQuery{Limit: limit, After: after}
	if l.Queue != "" {
		q.Queues = []string{l.Queue}
	}
	scratch := new(job.Job)
	matches := func(row *history.Row) bool {
		scratch.ID = row.ID
		scratch.Owner = row.Owner
		scratch.QOS = row.QOS
		scratch.Options = job.Options{Name: row.Name, Group: row.Group, Account: row.Account, Queue: row.Queue}
		scratch.Array = nil
		if row.Elements != nil {
			scratch.Array = &job.Array{}
		}
		return l.mentionsAll(scratch, terms) && !l.lists(row.ID)
	}
	rows, next, err := s.asker(v).Skim(q, matches, searchedAtOnce)
	if err != nil {
		return err
	}
	// An id is found at once however old it is, and with an array come its elements.
	q.IDs = slices.DeleteFunc(slices.Clone(terms), func(term string) bool {
		_, err := l.ParseID(term)
		return err != nil
	})
	if len(q.IDs) > 0 {
		q.Elements = true
		q.Arrays = true
		named, nextNamed, err := s.asker(v).Skim(q, matches, searchedAtOnce)
		if err != nil {
			return err
		}
		if nextNamed != nil { // a large array fills the page
			rows, next = nil, nextNamed
		}
		isNamed := func(row history.Row) bool {
			return slices.ContainsFunc(named, func(n history.Row) bool { return n.ID == row.ID })
		}
		rows = slices.Concat(named, slices.DeleteFunc(rows, isNamed))
	}
	for i := range rows {
		list.Rows = append(list.Rows, pastRow(&rows[i].PastJob))
	}
	if next != nil {
		list.Older = v.with("show", list.Name, "page", "", "before", fmt.Sprintf("%d-%s", next.Ended.Unix(), next.ID))
		list.Reached = next.Ended
	}
	return nil
}

// lists reports whether the job is among those that qstat lists.
func (l *jobLists) lists(id job.ID) bool {
	for record := range l.Records(id) {
		return record.ID == id
	}
	return false
}

// parseCursor reads the second and the id of the job after which a page begins. No text is no cursor.
func parseCursor(text string) (*api.PastCursor, error) {
	if text == "" {
		return nil, nil
	}
	secondText, idText, _ := strings.Cut(text, "-")
	second, badSecond := strconv.ParseInt(secondText, 10, 40)
	id, _, badID := job.ParseID(idText)
	if badSecond != nil || badID != nil {
		return nil, problem{http.StatusBadRequest, "This is no place in the history. Search again."}
	}
	return &api.PastCursor{Ended: time.Unix(second, 0), ID: id}, nil
}

func pastRow(p *api.PastJob) jobRow {
	row := jobRow{Ended: p.Ended, Outcome: ending(p)}
	row.ScheduledJob = api.ScheduledJob{
		ID: p.ID, Name: p.Name, JobCredentials: api.JobCredentials{User: p.Owner, Queue: p.Queue},
		Procs: p.Procs, Elapsed: resource.Seconds(p.Used.Wall),
	}
	row.Ran = !p.Started.IsZero() && p.Elements == nil
	return row
}
