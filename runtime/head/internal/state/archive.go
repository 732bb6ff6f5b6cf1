package state

import (
	"cmp"
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// What is not kept in memory, the server reads straight from the store with these functions.

// longScript is the size from which a script is kept apart, so that listing jobs does not read it.
const longScript = 8 << 10

// payload is a stored job.Payload.
type payload struct {
	job.Payload
	Apart bool `json:"apart,omitempty"` // the script is in a record of its own
}

func putPayload(id job.ID, p job.Payload) (groups []store.Group) {
	stored := payload{Payload: p}
	if len(p.Script) >= longScript {
		groups, stored.Script, stored.Apart = store.PutBlob(payloadKey(id)+"s", p.Script), nil, true
	}
	return append(groups, store.PutBlob(payloadKey(id)+"e", stored)...)
}

// Environment reads a job's payload without its script. Both go when the job leaves qstat.
func Environment(r store.Reader, id job.ID) (job.Payload, error) {
	p, err := store.GetBlob[payload](r, payloadKey(id)+"e")
	p.Script = nil
	return p.Payload, err
}

// Payload reads a job's whole payload.
func Payload(r store.Reader, id job.ID) (job.Payload, error) {
	p, err := store.GetBlob[payload](r, payloadKey(id)+"e")
	if err == nil && p.Apart {
		p.Script, err = store.GetBlob[[]byte](r, payloadKey(id)+"s")
	}
	return p.Payload, err
}

// Finished reads a finished job, whether or not qstat still lists it.
func Finished(r store.Reader, id job.ID) (*job.Job, error) {
	key := donePrefix + idKey(id)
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

// Archived holds the finished jobs that an input names, since the state has forgotten those that have left qstat.
type Archived map[job.ID]*job.Job

// Fetch finds those of the jobs that are finished.
func (v *View) Fetch(r store.Reader, ids ...job.ID) (Archived, error) {
	found := Archived{}
	for _, id := range ids {
		j, err := v.AnyJob(r, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if j != nil && j.Phase == job.Complete {
			found[id] = j
		}
	}
	return found, nil
}

// AnyJob finds a job in qstat or in the history.
func (v *View) AnyJob(r store.Reader, id job.ID) (*job.Job, error) {
	if j := v.Job(id); j != nil {
		return j, nil
	}
	return Finished(r, id)
}

func (s *State) lookUp(id job.ID, finished Archived) *job.Job { return cmp.Or(s.Job(id), finished[id]) }

// RevisionInForce reads the number of the configuration's revision, which is 0 until there is one.
func RevisionInForce(r store.Reader) (int64, error) {
	head, err := store.Get[ConfigHead](r, configKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return head.Revision, err
}

// Stale is the deletions that remove up to limit jobs that ended before the given time.
func Stale(r store.Reader, before time.Time, limit int) (groups []store.Group, err error) {
	enough := errors.New("enough")
	err = store.Between(r, endedPrefix, timeKey(endedPrefix, before), func(key string, id job.ID) error {
		group := store.Group{store.Delete(key), store.Delete(donePrefix + idKey(id))}
		if _, isElement := id.Index(); !isElement {
			group = append(group, store.DeletePrefix(payloadKey(id)))
		}
		if groups = append(groups, group); len(groups) == limit {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return groups, err
}

// Write commits changes to records that the state does not keep in memory.
func (s *State) Write(groups []store.Group) { s.out.Groups = append(s.out.Groups, groups...) }
