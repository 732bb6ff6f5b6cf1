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
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	rowsAtFirst = 20 // of each list, when all are shown
	rowsPerPage = 100
	maxSearch   = 200
)

var longSearch = problem{http.StatusBadRequest, fmt.Sprintf("A search is at most %d bytes long.", maxSearch)}

type jobLists struct {
	*query.Summary
	Search, Show string
	// Filters are those in force besides the search, each with the link that lifts it.
	Filters []choice
	Queue   string
	Rule    job.Rule
	Tabs    []choice
	Lists   []jobList
}

// jobList is one page of a sub-queue.
type jobList struct {
	Name string
	Jobs int // that match; an array counts as its waiting elements
	Rows []jobRow
	// First and Last number the rows shown, of Total.
	First, Last, Total   int
	Previous, Next, More string
	// Older leads further back in the history than Reached.
	Older   string
	Reached time.Time
}

type jobRow struct {
	api.ScheduledJob
	Where    string
	Used     percent // of its walltime
	NodeDown bool
	// The rest is set once it has finished.
	Ran     bool
	Ended   time.Time
	Outcome string
}

func (s *Site) jobs(v visit) (*jobLists, error) {
	c := s.summary()
	l := &jobLists{Summary: c}
	if v.private {
		return l, nil
	}
	l.Search, l.Show, l.Queue, l.Rule = strings.TrimSpace(v.FormValue("q")), v.FormValue("show"), v.FormValue("queue"), job.Rule(v.FormValue("why"))
	if len(l.Search) > maxSearch {
		return nil, longSearch
	}
	if l.Queue != "" {
		l.Filters = append(l.Filters, choice{Label: "Queue " + l.Queue, Link: v.with("queue", "", "page", "")})
	}
	if l.Rule != "" {
		l.Filters = append(l.Filters, choice{Label: words(l.Rule), Link: v.with("why", "", "page", "")})
	}
	l.Tabs = []choice{{"all", v.with("show", "", "page", "", "before", ""), l.Show == ""}}
	for i, jobs := range [][]query.Counted{c.Active, c.Eligible, c.Blocked, c.Finished} {
		list := jobList{Name: []string{"active", "eligible", "blocked", "finished"}[i]}
		jobs, list.Jobs = l.matching(jobs)
		link := v.with("show", list.Name, "page", "", "before", "")
		label := list.Name + " " + number(list.Jobs)
		if list.Name == "finished" { // the history is not counted
			label = list.Name
		}
		l.Tabs = append(l.Tabs, choice{label, link, l.Show == list.Name})
		switch {
		case l.Show == list.Name && list.Name == "finished" && v.FormValue("before") != "":
		case l.Show == list.Name:
			list.Rows = jobRows(c, list.page(v, jobs))
		case l.Show != "" || l.Rule != "" && len(jobs) == 0:
			continue
		default:
			if list.Rows = jobRows(c, jobs[:min(len(jobs), rowsAtFirst)]); len(jobs) > rowsAtFirst {
				list.More = link
			}
		}
		if list.Name == "finished" && l.Rule == "" && list.More == "" && list.Next == "" {
			limit := rowsAtFirst
			if l.Show != "" {
				limit = rowsPerPage
			}
			if err := s.addPast(v, l, &list, limit); err != nil {
				return nil, err
			}
		}
		l.Lists = append(l.Lists, list)
	}
	return l, nil
}

// page takes a number past the end for the last page, since lists shrink while they are watched.
func (l *jobList) page(v visit, jobs []query.Counted) []query.Counted {
	n, _ := strconv.Atoi(v.FormValue("page"))
	pages := (len(jobs) + rowsPerPage - 1) / rowsPerPage
	n = max(1, min(n, pages))
	l.First, l.Last, l.Total = (n-1)*rowsPerPage+1, min(n*rowsPerPage, len(jobs)), len(jobs)
	if n > 1 {
		l.Previous = v.with("page", strconv.Itoa(n-1))
	}
	if n < pages {
		l.Next = v.with("page", strconv.Itoa(n+1))
	}
	return jobs[l.First-1 : l.Last]
}

func (l *jobLists) matching(jobs []query.Counted) (found []query.Counted, count int) {
	terms := strings.Fields(strings.ToLower(l.Search))
	scratch := new(job.Job)
	wanted := func(j *job.Job) bool {
		return (l.Queue == "" || l.Queue == j.Queue) && l.mentionsAll(j, terms)
	}
	for _, j := range jobs {
		if (l.Rule == "" || l.Rule == j.Rule) && (l.Queue == "" && len(terms) == 0 || wanted(j.UnpackInto(scratch))) {
			found, count = append(found, j), count+j.Count
		}
	}
	return found, count
}

func (l *jobLists) mentionsAll(j *job.Job, terms []string) bool {
	return !slices.ContainsFunc(terms, func(term string) bool { return !l.mentions(j, term) })
}

func (l *jobLists) mentions(j *job.Job, term string) bool {
	for _, text := range []string{j.Name, j.Owner, j.Group, j.Account, j.Queue, j.QOS} {
		if strings.Contains(strings.ToLower(text), term) {
			return true
		}
	}
	if term[0] >= '0' && term[0] <= '9' {
		id, err := l.ParseID(term)
		if _, isElement := id.Index(); err == nil && id.Number() == j.ID.Number() && (!isElement || id == j.ID || j.Array != nil) {
			return true
		}
	}
	return j.Phase != job.Waiting && j.Attempt != nil &&
		slices.ContainsFunc(j.Attempt.Parts, func(p job.Part) bool { return strings.EqualFold(p.Node, term) })
}

func jobRows(c *query.Summary, jobs []query.Counted) []jobRow {
	records := make([]*job.Job, len(jobs))
	for i, j := range jobs {
		records[i] = j.Unpack()
	}
	return describeJobs(c.View, c.Time, records)
}

func describeJobs(v *state.View, now time.Time, records []*job.Job) (rows []jobRow) {
	for i, j := range query.Describe(v, now, records...) {
		row := jobRow{ScheduledJob: j, Where: where(j.Nodes), Used: percentOf(j.Elapsed, j.Walltime), NodeDown: silentNodes(v, records[i]) != nil}
		if records[i].Phase == job.Complete {
			past := history.RowOf(records[i])
			row.Ran = j.Nodes != nil
			row.Ended = past.Ended
			row.Outcome = ending(&past.PastJob)
		}
		rows = append(rows, row)
	}
	return rows
}

func where(shares []api.Allotment) string {
	names := make([]string, len(shares))
	for i, share := range shares {
		names[i] = share.Node
	}
	return hosts(names)
}
