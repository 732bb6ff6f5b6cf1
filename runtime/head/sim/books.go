package sim

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// books gathers the end records of accounting files, Torsion's, TORQUE's or PBS Pro's.
type books struct {
	Workload
	runs    map[runKey]run
	reader  accounting.Reader
	changes map[string][]change // by node
	words   map[string]string   // so that no job keeps its whole line alive
}

// runKey tells apart two jobs that had one id, before and after a server's numbering began anew.
type runKey struct {
	id      job.ID
	created int64
}

type run struct {
	Job
	key   runKey
	start int64
}

func newBooks() *books {
	return &books{Workload: Workload{slots: map[string]int{}}, runs: map[runKey]run{}, words: map[string]string{}, changes: map[string][]change{}}
}

// ReadAccounting reads the files of an accounting folder that are named for a day, as in 20261014 or 20261014.gz.
func ReadAccounting(name string, folder fs.FS) (*Workload, error) {
	b := newBooks()
	err := fs.WalkDir(folder, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		days, err := accounting.Days(folder, file)
		for _, day := range days {
			if err := day.Read(folder, name, b.read); err != nil {
				return err
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return b.workload(name)
}

func (b *books) workload(name string) (*Workload, error) {
	if len(b.runs) == 0 {
		return nil, fmt.Errorf("%s: there is no end record of a job; a folder's accounting files are named like 20261014", name)
	}
	runs := slices.SortedFunc(maps.Values(b.runs), func(x, y run) int {
		return cmp.Or(cmp.Compare(x.Submit, y.Submit), x.key.id.Compare(y.key.id), cmp.Compare(x.key.created, y.key.created))
	})
	b.sizeByOverlap()
	w := b.Workload
	w.Epoch = runs[0].Submit
	arraySizes := map[runKey]int{}
	for _, r := range runs {
		if _, isElement := r.key.id.Index(); isElement {
			arraySizes[runKey{r.key.id.Array(), r.key.created}]++
		}
	}
	for _, r := range runs {
		r.arraySize = arraySizes[runKey{r.key.id.Array(), r.key.created}]
		r.Submit -= w.Epoch
		w.Jobs = append(w.Jobs, r.Job)
	}
	return &w, nil
}

// read counts a damaged line and goes on: years of files always have a few.
func (b *books) read(at logfile.Position, line string) error {
	switch e, err := b.reader.Parse(line); {
	case err != nil, e != nil && cmp.Or(e.Eligible, e.Queued) == 0:
		b.Damaged, b.FirstDamaged = b.Damaged+1, cmp.Or(b.FirstDamaged, at.String())
	case e == nil:
	case e.Start == 0 || e.ID.IsArray():
		b.Dropped++
	case len(b.runs) >= maxRecords:
		return fmt.Errorf("there are more than %d jobs", maxRecords)
	default:
		b.noteSlots(e)
		b.keep(run{key: runKey{e.ID, e.Created}, start: e.Start, Job: Job{
			ID: e.ID.String(), Submit: cmp.Or(e.Eligible, e.Queued), Runtime: max(1, int64(e.Wall)), Walltime: int64(e.Resources.Walltime),
			Procs: e.Procs, User: b.word(e.User), Group: b.word(e.Group), asked: e.Request,
		}})
	}
	return nil
}

// keep takes a job's last run, and the time at which it first could have started.
func (b *books) keep(r run) {
	if other, again := b.runs[r.key]; again {
		b.Dropped++
		submit := min(r.Submit, other.Submit)
		if other.start > r.start {
			r = other
		}
		r.Submit = submit
	}
	b.runs[r.key] = r
}

func (b *books) word(text string) string {
	if _, known := b.words[text]; !known {
		text = strings.Clone(text)
		b.words[text] = text
	}
	return b.words[text]
}
