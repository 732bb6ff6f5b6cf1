package query

import (
	"iter"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Beginning is the first records of a sub-queue, and the size of all of it.
type Beginning struct {
	First         []Counted
	Records, Jobs int
}

// FirstWaiting has the first n of ListAll's eligible and blocked jobs, without a visit to the others.
// wanted is asked about one job of each class. Users take turns, so a part of the line that has several
// cannot be put in order without the rest: eligible is then nil.
func FirstWaiting(v *state.View, now time.Time, n int, wanted func(*job.Job, job.Rule) bool) (eligible, blocked *Beginning) {
	eligible, blocked = new(Beginning), new(Beginning)
	wholeLine := true
	parties := map[[2]string]bool{}
	r := newReporter(v, now, false)
	var line []contender
	oldest := lowestIDs{n: n}
	for a := range r.waiting(everyClass) {
		if !wanted(a.first, a.why.Rule) {
			wholeLine = wholeLine && a.why.Blocks()
			continue
		}
		list := eligible
		if a.why.Blocks() {
			list = blocked
			oldest.offer(a.ids, a.why.Rule)
		} else {
			parties[[2]string{a.first.Owner, a.first.Account}] = true
			line = append(line, contender{ids: a.ids, records: a.records(), rule: a.why.Rule, entries: []*sched.Job{a.entry}})
		}
		list.Records += a.records()
		list.Jobs += a.jobs
	}
	oldest.cut()
	blocked.First = r.counted(oldest.jobs)
	if !wholeLine && len(parties) > 1 {
		return nil, blocked
	}
	eligible.First = r.counted(r.firstInLine(line, n))
	return eligible, blocked
}

// ruled is a record, and what keeps it waiting.
type ruled struct {
	id   job.ID
	rule job.Rule
}

func (r reporter) counted(jobs []ruled) (list []Counted) {
	for _, j := range jobs {
		record := r.Packed(j.id)
		list = append(list, Counted{record, record.Kind().Size(), j.rule})
	}
	return list
}

// lowestIDs has the n lowest of those offered, in order, after a cut.
type lowestIDs struct {
	n    int
	jobs []ruled
	// full says that the first n are in order, so that the last of them is the one to beat.
	full bool
}

func (l *lowestIDs) offer(ids iter.Seq[job.ID], rule job.Rule) {
	for id := range ids {
		if l.full && id.Compare(l.jobs[l.n-1].id) > 0 {
			continue
		}
		l.jobs = append(l.jobs, ruled{id, rule})
		if len(l.jobs) == 2*l.n {
			l.cut()
		}
	}
}

func (l *lowestIDs) cut() {
	slices.SortFunc(l.jobs, func(a, b ruled) int { return a.id.Compare(b.id) })
	l.jobs = l.jobs[:min(len(l.jobs), l.n)]
	l.full = len(l.jobs) == l.n
}

// contender is alike eligible jobs. The scheduler takes them in the order of ids, and entries has the first few.
type contender struct {
	ids     iter.Seq[job.ID]
	records int
	rule    job.Rule
	entries []*sched.Job
}

// firstInLine ranks the first jobs of each contender. Where all of those come among the first n, it tries again with more.
func (r reporter) firstInLine(line []contender, n int) []ruled {
	const growth = 10
	for {
		var entries []*sched.Job
		var contenderOf []*contender
		for i := range line {
			for _, entry := range line[i].entries {
				entries = append(entries, entry)
				contenderOf = append(contenderOf, &line[i])
			}
		}
		var first []ruled
		settled := true
		for place, i := range r.ranking.Order(entries, n) {
			entry, c := entries[i], contenderOf[i]
			first = append(first, ruled{entry.ID, c.rule})
			room := n - 1 - place
			if room > 0 && len(c.entries) < c.records && entry == c.entries[len(c.entries)-1] {
				r.extend(c, min(room, growth*len(c.entries)))
				settled = false
			}
		}
		if settled {
			return first
		}
	}
}

// extend adds up to that many entries.
func (r reporter) extend(c *contender, more int) {
	place, end := 0, len(c.entries)+more
	scratch := new(job.Job)
	for id := range c.ids {
		if place == end {
			return
		}
		if place == len(c.entries) {
			c.entries = append(c.entries, r.Entry(r.Packed(id).UnpackInto(scratch)))
		}
		place++
	}
	c.records = place
}
