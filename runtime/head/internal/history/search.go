package history

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// errEnough ends a scan early.
var errEnough = errors.New("enough")

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Search selects rows. Its reader must be a snapshot, or a job that is being filed could be missed.
type Search struct {
	// PastQuery is obeyed but for its IDs, Records and Limit.
	api.PastQuery
	// Jobs are the IDs, parsed.
	Jobs []job.ID
	// Words must each be mentioned, as Row.Mentions has it.
	Words []keyword.Word
	// MayBeNamed, if set, passes over rows by their name, at a fraction of the cost of Also.
	MayBeNamed func(name []byte) bool
	// Also, if set, narrows it further.
	Also func(*Row) bool
}

// Newest is up to limit rows, the last to end first.
func (s Search) Newest(r store.Reader, limit int) (rows []Row, err error) {
	sel := s.selection()
	cut := func() {
		rows = newestOfEach(rows)
		if len(rows) >= limit {
			rows = rows[:limit]
			sel.from = rows[limit-1].Ended.Unix()
		}
	}
	err = sel.scan(r, func(row Row) {
		rows = append(rows, row)
		if len(rows) == limit || len(rows) == 2*limit+blockRows {
			cut()
		}
	})
	cut()
	return rows, err
}

// newestOfEach sorts rows. A job has two if a node's report to a restored server made it finish a second time.
func newestOfEach(rows []Row) []Row {
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Or(b.Ended.Compare(a.Ended), b.ID.Compare(a.ID)) })
	seen := make(map[job.ID]bool, len(rows))
	return slices.DeleteFunc(rows, func(r Row) bool {
		again := seen[r.ID]
		seen[r.ID] = true
		return again
	})
}

// Each visits every row, in no order.
func (s Search) Each(r store.Reader, visit func(Row)) error { return s.selection().scan(r, visit) }

// selection is a Search made ready.
type selection struct {
	Search
	// from and to are the first and the last second in which a job may have ended. A visitor may raise from.
	from, to int64

	owners, accounts, queues, outcomes map[string]bool
	ids, arrays                        map[job.ID]bool
	name                               *regexp.Regexp
	// numbers are those of the Jobs, in order.
	numbers []int64
	filter  filter

	// mostAtOnce is how many neighbouring blocks may be read together.
	mostAtOnce int
	// reached, if set, is told of the next block whenever all before it have been read.
	reached func(*head)
}

func (s Search) selection() *selection {
	sel := &selection{
		Search: s, from: math.MinInt64, to: math.MaxInt64, mostAtOnce: 256,
		owners: setOf(s.Owners), accounts: setOf(s.Accounts), queues: setOf(s.Queues), ids: setOf(s.Jobs),
	}
	sel.arrays = map[job.ID]bool{}
	for _, id := range s.Jobs {
		sel.arrays[id.Array()] = true
		sel.numbers = append(sel.numbers, id.Number())
	}
	slices.Sort(sel.numbers)
	if !s.From.IsZero() {
		sel.from = s.From.Unix()
	}
	if !s.Before.IsZero() {
		sel.to = s.Before.Add(-time.Nanosecond).Unix()
	}
	if s.After != nil {
		sel.to = min(sel.to, s.After.Ended.Unix())
	}
	var outcomes []string
	for _, o := range api.JobOutcomes() {
		if Selects(s.Outcomes, o) {
			outcomes = append(outcomes, string(o))
		}
	}
	sel.outcomes = setOf(outcomes)
	sel.filter = filter{wants: sel.wants, words: s.Words, oneOfEach: asStored(s.Owners, s.Accounts, s.Queues, outcomes)}
	if s.Name != "" {
		literal := regexp.QuoteMeta(strings.ToValidUTF8(s.Name, "?"))
		pieces := strings.Split(literal, `\\`) // so that a backslash does not seem to quote what follows it
		for i, piece := range pieces {
			pieces[i] = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(piece)
		}
		sel.name = regexp.MustCompile("(?s)^" + strings.Join(pieces, `\\`) + "$")
	}
	return sel
}

func setOf[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, member := range list {
		set[member] = true
	}
	return set
}

func (s *selection) scan(r store.Reader, visit func(Row)) error {
	t := new(table)
	offer := func(row Row) {
		if s.selects(&row) {
			visit(row)
		}
	}
	err := r.Scan(records.UnfiledPrefix, store.End(records.UnfiledPrefix), func(key string, value []byte) error {
		return readTable(t, key, value, &s.filter, offer)
	})
	if err != nil {
		return err
	}
	// Neighbouring blocks are read together, more at each time: most searches end within the first few.
	inShards, atOnce := shardsOf(s.Owners), 1
	var blocks []head
	read := func() error {
		err := readRows(r, blocks, inShards, &s.filter, offer)
		blocks = blocks[:0]
		return err
	}
	err = eachHead(r, func(h head) error {
		if h.Last < s.from {
			return errEnough
		}
		if !s.mayBeIn(&h) {
			return read()
		}
		if len(blocks) == 0 && s.reached != nil {
			s.reached(&h)
		}
		blocks = append(blocks, h)
		if len(blocks) < atOnce {
			return nil
		}
		atOnce = min(2*atOnce, s.mostAtOnce)
		return read()
	})
	if err := unlessEnough(err); err != nil {
		return err
	}
	return read()
}

func (s *selection) mayBeIn(h *head) bool {
	first, _ := slices.BinarySearch(s.numbers, h.MinNumber)
	return h.First <= s.to && h.mayMention(s.Words) &&
		(len(s.Owners) == 0 || slices.ContainsFunc(s.Owners, h.mayHave)) &&
		(len(s.Jobs) == 0 || first < len(s.numbers) && s.numbers[first] <= h.MaxNumber)
}

func (s *selection) wants(g *glance) bool {
	switch {
	case g.ended < s.from || g.ended > s.to:
		return false
	case len(s.owners) > 0 && !s.owners[string(g.owner)]:
		return false
	case len(s.accounts) > 0 && !s.accounts[string(g.account)], len(s.queues) > 0 && !s.queues[string(g.queue)]:
		return false
	case len(s.Outcomes) > 0 && !s.outcomes[string(g.outcome)]:
		return false
	case s.name != nil && !s.hasName(g), s.MayBeNamed != nil && !s.MayBeNamed(g.name):
		return false
	case s.After != nil && g.ended == s.After.Ended.Unix() && g.id.Compare(s.After.ID) >= 0:
		return false
	}
	if g.id.IsArray() && s.Arrays {
		return len(s.ids) == 0 || s.arrays[g.id]
	}
	_, isElement := g.id.Index()
	if isElement && s.ids[g.id] {
		return true
	}
	if isElement && !s.Elements || g.id.IsArray() && s.Elements {
		return false
	}
	return len(s.ids) == 0 || s.ids[job.NewID(g.id.Number())] || s.ids[g.id.Array()] && g.id != job.NewID(g.id.Number())
}

// hasName also tries an element's name without its index.
func (s *selection) hasName(g *glance) bool {
	index, isElement := g.id.Index()
	return s.name.Match(g.name) || isElement && s.name.Match(bytes.TrimSuffix(g.name, []byte("-"+strconv.Itoa(index))))
}

func (s *selection) selects(r *Row) bool {
	return (s.SubmittedBefore.IsZero() || r.Submitted.Before(s.SubmittedBefore)) && (s.Also == nil || s.Also(r))
}

// BaseName is the name without an element's index.
func (r *Row) BaseName() string {
	return (&job.Job{ID: r.ID, Options: job.Options{Name: r.Name}}).BaseName()
}

// Records reads the whole jobs of rows that were found in the same snapshot. One whose record is lost is nil.
func Records(r store.Reader, rows []Row) ([]*job.Job, error) {
	pages := pageReader{Reader: r}
	jobs := make([]*job.Job, len(rows))
	for i := range rows {
		var err error
		jobs[i], err = pages.job(&rows[i])
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return jobs, nil
}

func (p *pageReader) job(row *Row) (*job.Job, error) {
	if row.place.block == 0 {
		return records.Finished(p.Reader, row.ID)
	}
	record, err := p.record(row.place)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, store.ErrNotFound
	}
	return store.DecodeRaw(records.DoneKey(row.ID), record, packed.Decode)
}

// Find reads a job that finished at since or later, or is younger than server.keepHistory. Without one, the error is store.ErrNotFound.
func Find(r store.Reader, id job.ID, since time.Time) (*job.Job, error) {
	j, err := records.Finished(r, id)
	if !errors.Is(err, store.ErrNotFound) {
		return j, err
	}
	exactly := func(row *Row) bool { return row.ID == id }
	rows, err := Search{PastQuery: api.PastQuery{From: since}, Jobs: []job.ID{id}, Also: exactly}.Newest(r, 1)
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 {
		return (&pageReader{Reader: r}).job(&rows[0])
	}
	index, isElement := id.Index()
	if !isElement {
		return nil, store.ErrNotFound
	}
	array, err := Find(r, id.Array(), since)
	if err != nil {
		return nil, err
	}
	if !array.Array.Cancelled.Has(index) {
		return nil, store.ErrNotFound
	}
	return array.Element(index), nil
}
