// Package catalog searches the jobs that qstat lists. Their records lie all over the
// memory, so it copies the little that a search reads into one place, once for many searches.
package catalog

import (
	"slices"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Term is a word of a search. ID is set if it could be one.
type Term struct {
	keyword.Word
	ID *job.ID
}

// Names reports whether the term is a job's id, that of its array, or that of one of its elements.
func (t *Term) Names(id job.ID) bool {
	if t.ID == nil || t.ID.Number() != id.Number() {
		return false
	}
	_, isElement := t.ID.Index()
	return !isElement || *t.ID == id || id.IsArray()
}

// Filter selects jobs. The zero value selects all.
type Filter struct {
	Queue string
	Rule  job.Rule
	// Each of the Terms must name a job, or be mentioned as history.Row.Mentions has it.
	Terms []Term
	// Sees, if set, is asked about one of each owner's jobs in each account.
	Sees func(*job.Job) bool
}

// Admits looks only at Queue and Sees.
func (f Filter) Admits(j *job.Job) bool {
	return (f.Queue == "" || f.Queue == j.Queue) && (f.Sees == nil || f.Sees(j))
}

// List is jobs in some order.
type List struct {
	jobs []query.Counted

	once    sync.Once
	entries []entry // one for each job
	names   []byte
	parties []*job.Job // one job for each party
}

// party is what many jobs have in common.
type party struct {
	owner, group, account, queue, qos string
	waiting                           bool
}

// entry has no pointer, so the collector passes over a million of them.
type entry struct {
	number int64
	party  int32
	// nameEnd is where its name ends in names, and the next begins.
	nameEnd uint32
}

// Of lists the jobs, which must not change.
func Of(jobs []query.Counted) *List { return &List{jobs: jobs} }

// Prepare does now what the first search would have to.
func (l *List) Prepare() *List {
	l.once.Do(l.index)
	return l
}

func (l *List) index() {
	places := map[party]int{}
	l.entries = make([]entry, len(l.jobs))
	for i, record := range l.jobs {
		j := record.Kind()
		own := party{j.Owner, j.Group, j.Account, j.Queue, j.QOS, j.Phase == job.Waiting}
		place, known := places[own]
		if !known {
			place = len(l.parties)
			places[own] = place
			l.parties = append(l.parties, j)
		}
		l.names = append(l.names, record.Name()...)
		l.entries[i] = entry{record.ID.Number(), int32(place), uint32(len(l.names))}
	}
}

// Select is the jobs that pass the filter, and how many they stand for.
func (l *List) Select(f Filter) (found []query.Counted, count int) {
	found = l.jobs
	if f.Queue != "" || f.Rule != "" || f.Terms != nil || f.Sees != nil {
		found = l.Prepare().search(f)
	}
	for _, j := range found {
		count += j.Count
	}
	return found, count
}

func (l *List) search(f Filter) (found []query.Counted) {
	admitted := make([]bool, len(l.parties))
	// wanting is the terms that each job of a party must match by itself.
	wanting := make([][]*Term, len(l.parties))
	for i, j := range l.parties {
		admitted[i] = f.Admits(j)
		for k := range f.Terms {
			t := &f.Terms[k]
			mentions := func(text string) bool { return keyword.In(&t.Word, text) }
			if !slices.ContainsFunc([]string{j.Owner, j.Group, j.Account, j.Queue, j.QOS}, mentions) {
				wanting[i] = append(wanting[i], t)
			}
		}
	}
	for i := range l.entries {
		e := &l.entries[i]
		if admitted[e.party] && (f.Rule == "" || f.Rule == l.jobs[i].Rule) && l.matches(i, wanting[e.party]) {
			found = append(found, l.jobs[i])
		}
	}
	return found
}

func (l *List) matches(i int, terms []*Term) bool {
	e, nameStart := &l.entries[i], uint32(0)
	if i > 0 {
		nameStart = l.entries[i-1].nameEnd
	}
	for _, t := range terms {
		named := t.ID != nil && t.ID.Number() == e.number && t.Names(l.jobs[i].ID)
		if !named && !keyword.In(&t.Word, l.names[nameStart:e.nameEnd]) && !l.ranOn(i, t) {
			return false
		}
	}
	return true
}

func (l *List) ranOn(i int, t *Term) bool {
	if l.parties[l.entries[i].party].Phase == job.Waiting {
		return false
	}
	a := l.jobs[i].Attempt()
	return a != nil && slices.ContainsFunc(a.Parts, func(p job.Part) bool { return t.Is(p.Node) })
}
