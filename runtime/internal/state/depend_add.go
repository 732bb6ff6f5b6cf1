package state

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxBefore bounds the jobs that one request changes through before*, which is one atomic group.
const maxBefore = 32

// linkage is new dependencies, checked and ready to apply.
type linkage struct {
	doom      *job.Dependency // one that can never be met
	followers []*job.Job      // edited jobs that now wait for this one
}

// linkJob adds dependencies to an edited job. Those already met are dropped.
func (s *State) linkJob(c Caller, j *job.Job, depends []job.Dependency, finished Archived) (l linkage, err error) {
	if len(depends)+len(j.Depends) > job.MaxDependencies {
		return l, api.Errorf(api.BadDependency, "more than %d dependencies", job.MaxDependencies)
	}
	j.Depends = slices.Clip(j.Depends)
	for _, d := range depends {
		switch d.Type {
		case job.DependOn:
			j.Awaited += min(max(0, d.Count), job.MaxDependencies)
		case job.After, job.AfterOK, job.AfterNotOK, job.AfterAny:
			err = s.linkAfter(j, d, finished, &l)
		case job.Before, job.BeforeOK, job.BeforeNotOK, job.BeforeAny:
			err = s.linkBefore(c, j, d, &l)
		default:
			err = api.Errorf(api.BadDependency, "%.40q is no kind of dependency", d.Type)
		}
		if err != nil {
			return l, err
		}
	}
	return l, s.refuseCycle(j, l.followers)
}

func (s *State) linkAfter(j *job.Job, d job.Dependency, finished Archived, l *linkage) error {
	parent := s.lookUp(d.On, finished)
	if parent == nil {
		return api.Errorf(api.BadDependency, "there is no job %s", d.On.On(s.Name()))
	}
	if d.Count != 0 && (parent.Array == nil || d.Count < 0 || d.Count > parent.Array.Indices.Len()) {
		return api.Errorf(api.BadDependency, "%s does not have %d elements", d.On.On(s.Name()), d.Count)
	}
	switch judge(d, parent) {
	case undecided:
		if !slices.Contains(j.Depends, d) {
			j.Depends = append(j.Depends, d)
		}
	case impossible:
		l.doom = &d
	}
	return nil
}

func (s *State) linkBefore(c Caller, j *job.Job, d job.Dependency, l *linkage) error {
	follower := s.record(d.On)
	switch {
	case follower == nil || !c.Controls(follower):
		return api.Errorf(api.BadDependency, "you have no job %s", d.On.On(s.Name()))
	case d.On.Number() == j.ID.Number():
		return api.Errorf(api.BadDependency, "the job would wait for itself")
	case follower.Phase != job.Waiting || follower.Awaited == 0:
		return api.Errorf(api.BadDependency, "%s does not wait for more jobs: submit it with depend=on:COUNT", d.On.On(s.Name()))
	case len(l.followers) == maxBefore || slices.ContainsFunc(l.followers, func(f *job.Job) bool { return f.ID == d.On }):
		return api.Errorf(api.BadDependency, "before* may name each job once, and at most %d", maxBefore)
	}
	follower = edit(follower)
	follower.Awaited--
	follower.Depends = append(slices.Clip(follower.Depends),
		job.Dependency{Type: job.After + d.Type[len(job.Before):], On: j.ID, Count: d.Count})
	l.followers = append(l.followers, follower)
	return nil
}

// refuseCycle refuses a job that would wait, however indirectly, for itself.
func (s *State) refuseCycle(j *job.Job, followers []*job.Job) error {
	if s.Job(j.ID) == nil && followers == nil { // nothing waits for a new job
		return nil
	}
	closes := map[job.ID]bool{j.ID: true}
	for _, f := range followers {
		closes[f.ID] = true
	}
	seen := map[job.ID]bool{}
	for next := slices.Clone(j.Depends); len(next) > 0; next = next[1:] {
		id := next[0].On
		if closes[id] || closes[id.Array()] || id == j.ID.Array() {
			return api.Errorf(api.BadDependency, "the job would wait for itself, through %s", id.On(s.Name()))
		}
		if parent := s.Job(id); parent != nil && !seen[id] {
			seen[id] = true
			next = append(next, parent.Depends...)
		}
	}
	return nil
}

// applyLinkage follows the saving of the job that linkJob edited.
func (s *State) applyLinkage(j *job.Job, l linkage) {
	for _, f := range l.followers {
		s.save(f)
	}
	if l.doom != nil {
		s.cancelDependent(edit(j), *l.doom)
	}
}
