package lookback

import (
	"errors"
	"path"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Resubmission is the submission that runs some finished elements of an array again, for its owner.
func (a Asker) Resubmission(id string, asked api.Resubmission) (*api.Submission, error) {
	if err := checkOutcomes(asked.Outcomes); err != nil {
		return nil, err
	}
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return nil, err
	}
	defer release()
	j, err := a.find(r, id)
	if err != nil {
		return nil, err
	}
	if j.Array == nil {
		return nil, refusal.Errorf(refusal.BadArray, "only a whole array's elements can be run again, and %s is not one", j.ID)
	}
	if j.Owner != a.Caller.Name {
		if err := a.Caller.Require(access.Manager, "submit another user's array again"); err != nil {
			return nil, err
		}
	}
	indices, err := elementsToRun(r, j, asked.Outcomes)
	if err != nil {
		return nil, err
	}
	sub, err := a.submissionAgain(r, j, indices)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal.Errorf(refusal.BadState, "the script of %s is no longer kept: submit it yourself, with qsub -t %.2000s", j.ID, indices)
	}
	if err != nil {
		return nil, err
	}
	sub.Advice = []string{"elements of " + j.ID.On(a.View.Name()) + " are run again"}
	sub.Resources = asked.Resources.Over(sub.Resources)
	return sub, nil
}

// submissionAgain is a job, or those indices of an array, as it was submitted. It fails with store.ErrNotFound once the script has gone.
func (a Asker) submissionAgain(r store.Reader, j *job.Job, indices idset.Set) (*api.Submission, error) {
	payload, err := records.Payload(r, j.ID)
	if err != nil {
		return nil, err
	}
	sub := &api.Submission{
		Options: a.optionsAgain(j), Payload: payload, WorkDir: j.WorkDir, Dialect: j.Dialect,
		Indices: indices, As: j.Owner, Filtered: true,
	}
	if j.Array != nil {
		sub.SlotLimit = j.Array.SlotLimit
	}
	return sub, nil
}

func elementsToRun(r store.Reader, array *job.Job, outcomes []api.JobOutcome) (indices idset.Set, err error) {
	if len(outcomes) == 0 {
		outcomes = []api.JobOutcome{api.Failed}
	}
	e, err := readElements(r, array, func(*history.Row) {})
	if err != nil {
		return indices, err
	}
	if e.forgotten > 0 {
		return indices, refusal.Errorf(refusal.BadState, "the history lacks %d elements of %s, so it cannot tell which failed", e.forgotten, array.ID)
	}
	for outcome, some := range e.byOutcome {
		if history.Selects(outcomes, outcome) {
			indices = indices.Union(some)
		}
	}
	if !indices.IsZero() {
		return indices, nil
	}
	hint := ""
	if !e.byOutcome[api.Deleted].IsZero() {
		hint = "; --outcome deleted selects those that were deleted"
	}
	return indices, refusal.Errorf(refusal.BadState, "no element of %s has the outcome %s%s", array.ID, listOf(outcomes), hint)
}

// optionsAgain takes out of a job's options what held for its first submission alone.
func (a Asker) optionsAgain(j *job.Job) job.Options {
	own := *j
	rules.Undo(&own)
	o := own.Options
	o.Resources = j.Asked
	o.After = time.Time{}
	if a.View.Settings.Spec.Queues[j.SubmitQueue].Routes() {
		o.Queue = j.SubmitQueue
		if j.Ruling != nil && j.Ruling.Asked != nil {
			o.Resources = *j.Ruling.Asked
		}
	}
	// A file that was named for the old job's number is named for the new one's, so that the failure's output stays.
	for stream, p := range [...]*job.Path{job.StandardOutput: &o.Stdout, job.StandardError: &o.Stderr} {
		folder, name := path.Split(p.Path)
		if name == dialect.Of(j).OutputName(j, job.Stream(stream)) {
			p.Path = folder
		}
	}
	return o
}
