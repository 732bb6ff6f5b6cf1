package lookback

import (
	"errors"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Repetition is the submission that runs a finished job, array or element again, for its owner.
func (a Asker) Repetition(id string) (*api.Submission, error) {
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return nil, err
	}
	defer release()
	j, err := a.find(r, id)
	if err != nil {
		return nil, err
	}
	if j.Owner != a.Caller.Name {
		if err := a.Caller.Require(access.Manager, "submit another user's job again"); err != nil {
			return nil, err
		}
	}
	if j.Phase != job.Complete {
		return nil, refusal.WrongState(j.State(a.Now))
	}
	if j.Interactive {
		return nil, refusal.Errorf(refusal.NotRerunnable, "it was interactive")
	}
	submitted := j
	var indices idset.Set
	if j.Array != nil {
		indices = j.Array.Indices
	} else if index, isElement := j.ID.Index(); isElement {
		indices = idset.Of(index)
		submitted, err = a.find(r, j.ID.Array().String())
		if err != nil {
			return nil, err
		}
	}
	sub, err := a.submissionAgain(r, submitted, indices)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal.Errorf(refusal.BadState, "the script of %s is no longer kept: submit it yourself", j.ID)
	}
	if err != nil {
		return nil, err
	}
	sub.Advice = []string{j.ID.On(a.View.Name()) + " is run again"}
	return sub, nil
}
