package state

import (
	"cmp"
	"errors"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Archived holds the finished jobs that an input names, since the state has forgotten those that have left qstat.
// It has nil for one that had yet to finish.
type Archived map[job.ID]*job.Job

// Fetch finds those of the jobs that are finished.
func (v *View) Fetch(r store.Reader, ids ...job.ID) (Archived, error) {
	found := Archived{}
	for _, id := range ids {
		j, err := v.AnyJob(r, id)
		if errors.Is(err, store.ErrNotFound) && id != id.OtherForm() {
			id = id.OtherForm()
			j, err = v.AnyJob(r, id)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		switch {
		case j == nil:
		case j.Phase == job.Complete:
			found[id] = j
		default:
			found[id] = nil
		}
	}
	return found, nil
}

// AnyJob finds a job in qstat or in the history.
func (v *View) AnyJob(r store.Reader, id job.ID) (*job.Job, error) {
	if j := v.Job(id); j != nil {
		return j, nil
	}
	return records.Finished(r, id)
}

func (s *State) lookUp(id job.ID, finished Archived) *job.Job { return cmp.Or(s.Job(id), finished[id]) }

// checkCurrent has the client ask again if a job has both ended and left qstat since Fetch. It would seem never to have existed.
func (s *State) checkCurrent(finished Archived) error {
	for id := range finished {
		if s.lookUp(id, finished) == nil {
			return refusal.Errorf(refusal.Busy, "a job that the request names has just ended: try again")
		}
	}
	return nil
}

// Write commits changes to records that the state does not keep in memory.
func (s *State) Write(groups []store.Group) { s.out.Groups = append(s.out.Groups, groups...) }
