package lookback

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// This file has the parts of a review that are cheap enough for a page that updates itself.

// Find reads a job, finished or not, whose id is as typed.
func (a Asker) Find(id string) (*job.Job, error) {
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return nil, err
	}
	defer release()
	return a.find(r, id)
}

// Ending says how a finished job or element ended, and what the server or the node had to add.
func Ending(j *job.Job) (outcome, cause string) {
	row := history.RowOf(j)
	return ending(j, &row), reason(j)
}

// Unsuccessful is the indices of an array's elements that ended otherwise than in success.
func (a Asker) Unsuccessful(array *job.Job) (map[api.JobOutcome]idset.Set, error) {
	indices := map[api.JobOutcome][]int{}
	if array.Array.Failed > 0 {
		r, release, err := a.Store.Snapshot()
		if err != nil {
			return nil, err
		}
		defer release()
		q := api.PastQuery{Elements: true, Owners: []string{array.Owner}, Outcomes: []api.JobOutcome{api.Failed, api.Deleted}}
		err = history.Search{PastQuery: q, Jobs: []job.ID{array.ID}}.Each(r, func(row history.Row) {
			index, _ := row.ID.Index()
			indices[row.Outcome] = append(indices[row.Outcome], index)
		})
		if err != nil {
			return nil, err
		}
	}
	byOutcome := map[api.JobOutcome]idset.Set{}
	forgotten := array.Array.FailedIndices
	for outcome, list := range indices {
		byOutcome[outcome] = idset.Of(list...)
		forgotten = forgotten.Minus(byOutcome[outcome])
	}
	byOutcome[api.Failed] = byOutcome[api.Failed].Union(forgotten)
	byOutcome[api.Deleted] = byOutcome[api.Deleted].Union(array.Array.Cancelled)
	return byOutcome, nil
}

// Skim is the finished jobs that the caller may see, that mention the words and that also match, as far as history.Search.Skim gets.
func (a Asker) Skim(q api.PastQuery, words []keyword.Word, also func(*history.Row) bool, effort int) ([]history.Row, *api.PastCursor, error) {
	search, err := a.search(q)
	if err != nil {
		return nil, nil, err
	}
	sees := search.Also
	search.Words = words
	search.Also = func(row *history.Row) bool { return also(row) && sees(row) }
	r, release, err := a.Store.Snapshot()
	if err != nil {
		return nil, nil, err
	}
	defer release()
	return search.Skim(r, q.Limit, effort)
}

// Suggested is what a review says that a finished job or an array should have asked for. It is empty if nothing of the job has run.
func (a Asker) Suggested(j *job.Job) (string, error) {
	s, err := a.study(j.ID.String())
	if err != nil || s.row.Used.Wall <= 0 {
		return "", err
	}
	review := api.Review{LikeJobs: s.demand.succeeded}
	smaller, changes := a.suggest(s.job, s.demand)
	if smaller != nil {
		review.Suggestion = &api.Suggestion{Resources: changes}
	}
	return suggestion(&review), nil
}
