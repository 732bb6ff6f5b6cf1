package records

import (
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Finished reads a finished job, whether or not qstat still lists it.
func Finished(r store.Reader, id job.ID) (*job.Job, error) {
	key := DoneKey(id)
	value, err := r.Get(key)
	if err == nil {
		return store.DecodeRaw(key, value, packed.Decode)
	}
	if index, ok := id.Index(); ok && errors.Is(err, store.ErrNotFound) {
		if a, err := Finished(r, id.Array()); err == nil && a.Array.Cancelled.Has(index) {
			return a.Element(index), nil
		}
	}
	return nil, err
}

// Stale is the deletions that remove up to limit jobs that ended before the given time.
func Stale(r store.Reader, before time.Time, limit int) (groups []store.Group, err error) {
	enough := errors.New("enough")
	err = store.Between(r, EndedPrefix, TimeKey(EndedPrefix, before), func(key string, id job.ID) error {
		group := store.Group{store.Delete(key), store.Delete(DoneKey(id))}
		if _, isElement := id.Index(); !isElement {
			group = append(group, store.DeletePrefix(PayloadKey(id)), store.Delete(AncestryKey(id)), store.Delete(ScriptKey(id)))
		}
		groups = append(groups, group)
		if len(groups) == limit {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return groups, err
}
