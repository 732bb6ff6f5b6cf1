package web

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/head/internal/lookback"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// searchEffort bounds one page's search of the history, as history.Search.Skim counts it.
const searchEffort = 300_000

var endsInIndex = regexp.MustCompile(`-[0-9]+$`)

func (s *Site) asker(v visit) lookback.Asker {
	return lookback.Asker{Store: s.store, View: v.view, Caller: v.viewer.asks(), Now: v.now}
}

// addPast continues the list of finished jobs with up to limit from the history.
func (s *Site) addPast(v visit, l *jobLists, list *jobList, limit int) error {
	after, err := parseCursor(v.FormValue("before"))
	if err != nil {
		return err
	}
	q := api.PastQuery{Limit: limit, After: after, Queues: listOf(l.Queue), Owners: listOf(l.Owner), Accounts: listOf(l.Account)}
	var words []keyword.Word
	for _, t := range l.Terms {
		words = append(words, t.Word)
		// It is elements that ran on a node or have an index in their name, not their array.
		if v.view.Host(t.String()) != nil || endsInIndex.MatchString(t.String()) {
			q.Elements, q.Arrays = true, true
		}
	}
	rows, next, err := s.asker(v).Skim(q, words, l.isNew, searchEffort)
	if err != nil {
		return err
	}
	named, nextNamed, err := s.pastByID(v, l, q)
	if err != nil {
		return err
	}
	if nextNamed != nil { // a large array fills the page
		rows, next = nil, nextNamed
	}
	isNamed := func(row history.Row) bool {
		return slices.ContainsFunc(named, func(n history.Row) bool { return n.ID == row.ID })
	}
	for _, row := range slices.Concat(named, slices.DeleteFunc(rows, isNamed)) {
		list.Rows = append(list.Rows, pastRow(&row.PastJob))
	}
	if next != nil {
		list.Older = v.with("show", list.Name, "page", "", "before", fmt.Sprintf("%d-%s", next.Ended.Unix(), next.ID))
		list.Reached = next.Ended
	}
	return nil
}

func listOf(name string) []string {
	if name == "" {
		return nil
	}
	return []string{name}
}

// pastByID is the jobs whose ids the search has. With an array come its elements.
func (s *Site) pastByID(v visit, l *jobLists, q api.PastQuery) ([]history.Row, *api.PastCursor, error) {
	for _, t := range l.Terms {
		if t.ID != nil {
			q.IDs = append(q.IDs, t.String())
		}
	}
	if q.IDs == nil {
		return nil, nil, nil
	}
	q.Elements, q.Arrays = true, true
	matches := func(row *history.Row) bool {
		lacks := func(t catalog.Term) bool { return !t.Names(row.ID) && !row.Mentions(&t.Word) }
		return !slices.ContainsFunc(l.Terms, lacks) && l.isNew(row)
	}
	return s.asker(v).Skim(q, nil, matches, searchEffort)
}

// isNew is false for a job that the page has from qstat's list already.
func (l *jobLists) isNew(row *history.Row) bool {
	if !l.hasFinished {
		return true
	}
	for record := range l.view.Records(row.ID) {
		return record.ID != row.ID
	}
	return true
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
