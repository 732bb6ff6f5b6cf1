package history

import (
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestSkimmingFindsEveryMatchOnce(t *testing.T) {
	f := newFixture(t)
	f.finish(f.jobs(0, 3*blockRows+200), true)
	f.fileAndPrune()
	for _, every := range []int64{1, 7, 900} {
		search := Search{Also: func(r *Row) bool { return r.ID.Number()%every == 0 }}
		all, err := search.Newest(f.Store, 4*blockRows)
		f.must(err)
		for _, effort := range []int{300, 10 * blockRows} {
			var found []job.ID
			pages := 0
			for s := search; pages == 0 || s.After != nil; pages++ {
				rows, next, err := s.Skim(f.Store, 250, effort)
				f.must(err)
				for _, row := range rows {
					found = append(found, row.ID)
				}
				s.After = next
			}
			if len(found) == 0 || !slices.EqualFunc(found, all, func(id job.ID, r Row) bool { return id == r.ID }) {
				t.Errorf("every %d with an effort of %d: %d rows, want %d", every, effort, len(found), len(all))
			}
			if effort == 300 && pages == 1 {
				t.Errorf("every %d: one page looked through the whole history", every)
			}
		}
	}
}

func TestWordsAreFoundAtOnceHoweverOld(t *testing.T) {
	f := newFixture(t)
	jobs := f.jobs(0, 3*blockRows+200)
	jobs[3].Name = "Needle-7"
	jobs[4].QOS = "urgent"
	for _, node := range []string{"g08", "g09", "g10"} {
		jobs[5].Attempt.Parts = append(jobs[5].Attempt.Parts, job.Part{Share: job.Share{Node: node}})
	}
	jobs[len(jobs)-5].Name = "unfiled"
	f.finish(jobs, true)
	f.fileAndPrune()
	for search, want := range map[string]*job.Job{
		"EDLE": jobs[3], "needle n1": jobs[3], "urg": jobs[4], "G09": jobs[5], "unfiled": jobs[len(jobs)-5], "g11": nil, "needle urgent": nil,
	} {
		rows, next, err := Search{Words: keyword.Parse(search)}.Skim(f.Store, 10, 300)
		f.must(err)
		if next != nil || want == nil && len(rows) > 0 || want != nil && (len(rows) != 1 || rows[0].ID != want.ID) {
			t.Errorf("%q finds %+v, and goes on at %v", search, rows, next)
		}
	}
}
