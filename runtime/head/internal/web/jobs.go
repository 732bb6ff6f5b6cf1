package web

import (
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/catalog"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	rowsAtFirst = 20 // of each list, when all are shown
	rowsPerPage = 100
)

// jobLists is a page's jobs, in a list for each sub-queue.
type jobLists struct {
	jobFilter
	Time time.Time
	Show string
	// Totals is set for a viewer who sees nothing else.
	Totals *query.Tally
	// Filters are those in force besides the search, each with the link that lifts it.
	Filters []choice
	Tabs    []choice
	Lists   []jobList

	view *state.View
	// hasFinished is whether its sub-queues have the finished jobs that qstat lists.
	hasFinished bool
}

// listKind gives a list its columns and its mark.
type listKind string

const (
	activeJobs   listKind = "active"
	eligibleJobs listKind = "eligible"
	blockedJobs  listKind = "blocked"
	waitingJobs  listKind = "waiting" // eligible or blocked
	finishedJobs listKind = "finished"
)

// subQueue is all the jobs of one list. The history follows those that have finished.
type subQueue struct {
	name string
	kind listKind
	// jobs is nil while they are being listed. There may then be their beginning.
	jobs      *catalog.List
	beginning *query.Beginning
}

// selected is the jobs that are known to pass the filter, and the size of all that do.
func (q subQueue) selected(f catalog.Filter) query.Beginning {
	if q.jobs == nil {
		return *q.beginning
	}
	jobs, count := q.jobs.Select(f)
	return query.Beginning{First: jobs, Records: len(jobs), Jobs: count}
}

// jobList is one page of a sub-queue.
type jobList struct {
	Name string
	Kind listKind
	Jobs int // that match; an array counts as its waiting elements
	Rows []jobRow
	// Pending is set in place of the rest while the jobs are being listed.
	Pending bool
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
	Used     format.Percent // of its walltime
	NodeDown bool
	// The rest is set once it has finished.
	Ran     bool
	Ended   time.Time
	Outcome string
}

func (s *Site) jobs(v visit) (*jobLists, error) {
	if v.viewer.TotalsOnly {
		totals := s.summary()
		return &jobLists{Time: totals.Time, Totals: totals.All}, nil
	}
	filter, err := filterOf(v)
	if err != nil {
		return nil, err
	}
	filter.Rule = job.Rule(v.FormValue("why"))
	if !v.viewer.seesAll() {
		filter.Sees = v.viewer.sees
	}
	l := &jobLists{jobFilter: filter, hasFinished: true}
	c := s.catalogued(v.view)
	var eligible, blocked *query.Beginning
	if c == nil {
		c = s.withoutWaiting(v)
		eligible, blocked = firstWaiting(v, filter.Filter)
	}
	l.Time = c.Time
	l.view = c.View
	return l, s.fill(v, l,
		subQueue{"active", activeJobs, c.active, nil}, subQueue{"eligible", eligibleJobs, c.eligible, eligible},
		subQueue{"blocked", blockedJobs, c.blocked, blocked}, subQueue{"finished", finishedJobs, c.finished, nil})
}

// fill makes a tab for each sub-queue, and a list for those that the visit asks for.
func (s *Site) fill(v visit, l *jobLists, queues ...subQueue) error {
	l.Show = v.FormValue("show")
	if l.Queue != "" {
		l.Filters = append(l.Filters, choice{Label: "Queue " + l.Queue, Link: v.with("queue", "", "page", "")})
	}
	if l.Rule != "" {
		l.Filters = append(l.Filters, choice{Label: words(l.Rule), Link: v.with("why", "", "page", "")})
	}
	l.Tabs = []choice{{"all", v.with("show", "", "page", "", "before", ""), l.Show == ""}}
	for _, q := range queues {
		tab := choice{q.name, v.with("show", q.name, "page", "", "before", ""), l.Show == q.name}
		if q.jobs == nil && q.beginning == nil {
			l.Tabs = append(l.Tabs, tab)
			if tab.Chosen || l.Show == "" {
				l.Lists = append(l.Lists, jobList{Name: q.name, Kind: q.kind, Pending: true})
			}
			continue
		}
		found := q.selected(l.Filter)
		jobs := found.First
		list := jobList{Name: q.name, Kind: q.kind, Jobs: found.Jobs}
		if q.kind != finishedJobs { // the history is not counted
			tab.Label += " " + format.Number(found.Jobs)
		}
		l.Tabs = append(l.Tabs, tab)
		limit := rowsPerPage
		switch {
		case tab.Chosen && q.kind == finishedJobs && v.FormValue("before") != "":
		case tab.Chosen:
			list.Rows = describeCounted(l.view, l.Time, list.page(v, jobs, found.Records))
		case l.Show != "" || l.Rule != "" && len(jobs) == 0:
			continue
		default:
			limit = rowsAtFirst
			list.Rows = describeCounted(l.view, l.Time, jobs[:min(len(jobs), limit)])
			if len(jobs) > limit {
				list.More = tab.Link
			}
		}
		if q.kind == finishedJobs && l.Rule == "" && list.More == "" && list.Next == "" {
			if err := s.addPast(v, l, &list, limit); err != nil {
				return err
			}
		}
		l.Lists = append(l.Lists, list)
	}
	return nil
}

// page takes a number past the end for the last page, since lists shrink while they are watched.
func (l *jobList) page(v visit, jobs []query.Counted, total int) []query.Counted {
	n, _ := strconv.Atoi(v.FormValue("page"))
	pages := (total + rowsPerPage - 1) / rowsPerPage
	n = max(1, min(n, pages))
	l.First, l.Last, l.Total = (n-1)*rowsPerPage+1, min(n*rowsPerPage, total), total
	if n > 1 {
		l.Previous = v.with("page", strconv.Itoa(n-1))
	}
	if n < pages {
		l.Next = v.with("page", strconv.Itoa(n+1))
	}
	return jobs[l.First-1 : l.Last]
}

func describeCounted(v *state.View, now time.Time, jobs []query.Counted) []jobRow {
	if len(jobs) == 0 {
		return nil
	}
	records := make([]*job.Job, len(jobs))
	for i, j := range jobs {
		records[i] = j.Unpack()
	}
	return describeJobs(v, now, records)
}

func describeJobs(v *state.View, now time.Time, records []*job.Job) (rows []jobRow) {
	for i, j := range query.Describe(v, now, records...) {
		row := jobRow{ScheduledJob: j, Where: where(j.Nodes), Used: format.PercentOf(j.Elapsed, j.Walltime), NodeDown: silentNodes(v, records[i]) != nil}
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
	return format.Hosts(names)
}
