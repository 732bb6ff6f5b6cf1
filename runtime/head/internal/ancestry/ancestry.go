// Package ancestry remembers which jobs a job named as it was submitted. The graph of dependencies
// forgets one that is met, but the picture of a workflow also shows the steps that are done.
//
// A record is the owner, and then for each run of job numbers the kind of dependency, how far the
// first is below the job's own number, and their count. It goes when the job's own record does.
package ancestry

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Reach is how far from a job's number Around looks.
const Reach = 20_000

// Link says that one job waited for another. An array stands for its elements, so both are numbers.
type Link struct {
	Parent, Child int64
	Type          job.DependType
}

// Enter stores what a new job names. It is not ok if that is no job.
func Enter(j *job.Job, depends []job.Dependency) (op store.Op, ok bool) {
	own := j.ID.Number()
	named := slices.DeleteFunc(slices.Clone(depends), func(d job.Dependency) bool { return d.Type == job.DependOn || d.On.Number() >= own })
	if len(named) == 0 {
		return op, false
	}
	slices.SortFunc(named, func(a, b job.Dependency) int { return cmp.Or(cmp.Compare(a.Type, b.Type), a.On.Compare(b.On)) })
	record := appendText(nil, j.Owner)
	for len(named) > 0 {
		n := 1
		for n < len(named) && named[n].Type == named[0].Type && named[n].On.Number()-named[n-1].On.Number() <= 1 {
			n++
		}
		first, last := named[0].On.Number(), named[n-1].On.Number()
		record = appendText(record, string(named[0].Type))
		record = binary.AppendUvarint(record, uint64(own-first))
		record = binary.AppendUvarint(record, uint64(last-first+1))
		named = named[n:]
	}
	return store.PutRaw(records.AncestryKey(j.ID), record), true
}

func appendText(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

var (
	errEnough  = errors.New("enough")
	errDamaged = errors.New("its dependencies cannot be read")
)

// Around is what the owner's jobs within Reach of a job have named, from that job on and then before it.
// It stops at about limit links, and is then not complete.
func Around(r store.Reader, j *job.Job, limit int) (links []Link, complete bool, err error) {
	read := func(key string, value []byte) error {
		if len(links) >= limit {
			return errEnough
		}
		number, err := strconv.ParseInt(key[len(records.AncestryPrefix):], 16, 64)
		if err == nil {
			links, err = store.DecodeRaw(key, value, func(record []byte) ([]Link, error) { return appendLinks(links, record, number, j.Owner) })
		}
		return err
	}
	keyAt := func(distance int64) string { return records.AncestryKey(job.NewID(max(0, j.ID.Number()+distance))) }
	err = r.Scan(keyAt(0), keyAt(Reach+1), read)
	if err == nil {
		err = r.Scan(keyAt(-Reach), keyAt(0), read)
	}
	if errors.Is(err, errEnough) {
		return links, false, nil
	}
	return links, true, err
}

// appendLinks adds those of a job's record, if the job is the owner's.
func appendLinks(links []Link, record []byte, number int64, owner string) ([]Link, error) {
	r := reader{rest: record}
	isOwners := string(r.text()) == owner
	for isOwners && len(r.rest) > 0 {
		kind := job.DependType(r.text())
		first := number - r.number()
		count := r.number()
		if count > job.MaxDependencies {
			return nil, errDamaged
		}
		condition, isBefore := strings.CutPrefix(string(kind), string(job.Before))
		for other := first; other < first+count; other++ {
			if isBefore {
				links = append(links, Link{Parent: number, Child: other, Type: job.After + job.DependType(condition)})
			} else {
				links = append(links, Link{Parent: other, Child: number, Type: kind})
			}
		}
	}
	return links, r.err
}

type reader struct {
	rest []byte
	err  error
}

func (r *reader) number() int64 {
	n, length := binary.Uvarint(r.rest)
	if length <= 0 || int64(n) < 0 {
		*r = reader{err: errDamaged}
		return 0
	}
	r.rest = r.rest[length:]
	return int64(n)
}

func (r *reader) text() []byte {
	length := r.number()
	if length > int64(len(r.rest)) {
		*r = reader{err: errDamaged}
		return nil
	}
	text := r.rest[:length]
	r.rest = r.rest[length:]
	return text
}
