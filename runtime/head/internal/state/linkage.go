package state

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxBefore bounds the jobs that one request changes through before*, which is one atomic group.
const maxBefore = 32

// linkage is new dependencies, checked and ready to apply.
type linkage struct {
	unmet   []job.Dependency
	doom    *job.Dependency  // one that can never be met
	awaited int              // from depend=on
	before  []job.Dependency // names the jobs that are to wait for this one
	list    job.DependList   // has unmet, once they are stored
	apart   bool             // list must be a new one, since the jobs let go of those that they have
	anyMet  bool             // one of several alternatives is
	after   time.Time        // from those that are met, but for their delay
}

// linkJob checks a new job's dependencies. It changes nothing.
func (s *State) linkJob(c access.Caller, j *job.Job, depends []job.Dependency, finished Archived) (linkage, error) {
	if err := s.checkDependencyCount(j, depends); err != nil {
		return linkage{}, err
	}
	return s.linkJobs(c, j, []job.ID{j.ID}, depends, finished)
}

func (s *State) checkDependencyCount(j *job.Job, more []job.Dependency) error {
	if len(more) > 0 && len(more)+s.Graph.Size(j.DependLists...) > job.MaxDependencies {
		return refusal.Errorf(refusal.BadDependency, "more than %d dependencies", job.MaxDependencies)
	}
	return checkCorresponding(j, more)
}

// linkJobs checks dependencies for a job, or for several parts of one array. Those already met are dropped.
func (s *State) linkJobs(c access.Caller, subject *job.Job, ids []job.ID, depends []job.Dependency, finished Archived) (l linkage, err error) {
	if err := checkAlternatives(depends); err != nil {
		return l, err
	}
	if err := s.checkCurrent(finished); err != nil {
		return l, err
	}
	hasSingleton := false
	for _, d := range depends {
		// One list may mix arrays and single jobs.
		if s.lookUp(d.On, finished) == nil && s.lookUp(d.On.OtherForm(), finished) != nil {
			d.On = d.On.OtherForm()
		}
		switch d.Type {
		case job.DependOn:
			l.awaited += min(max(0, d.Count), job.MaxDependencies)
		case job.Singleton:
			if !hasSingleton && subject != nil {
				s.linkSingleton(subject, d, &l)
			}
			hasSingleton = true
		case job.After, job.AfterOK, job.AfterNotOK, job.AfterAny, job.AfterBegun, job.AfterFailure, job.AfterCorresponding:
			if corresponds(d) && ids[0] == job.NewID(ids[0].Number()) { // which has no elements to pair
				d.Type = job.AfterOK
			}
			err = s.linkAfter(d, finished, &l)
		case job.Before, job.BeforeOK, job.BeforeNotOK, job.BeforeAny:
			err = s.linkBefore(c, ids, d, &l)
		default:
			err = refusal.Errorf(refusal.BadDependency, "%.40q is no kind of dependency", d.Type)
		}
		if err != nil {
			return l, err
		}
	}
	l.conclude()
	if ids[0].Number() == s.NextNumber && l.before == nil { // nothing waits for a new job
		return l, nil
	}
	return l, s.refuseCycle(ids, namedBy(l.unmet), namedBy(l.before))
}

func namedBy(depends []job.Dependency) []job.ID {
	ids := make([]job.ID, len(depends))
	for i, d := range depends {
		ids[i] = d.On
	}
	return ids
}

func (s *State) linkAfter(d job.Dependency, finished Archived, l *linkage) error {
	parent := s.lookUp(d.On, finished)
	if d.Loose {
		if parent == nil && d.On == job.NewID(d.On.Number()) {
			d.On = d.On.Array()
			parent = s.lookUp(d.On, finished)
		}
		if parent == nil {
			l.meet(d, time.Time{})
			return nil
		}
		d.Loose = false
	}
	if parent == nil {
		return refusal.Errorf(refusal.BadDependency, "there is no job %s", d.On.On(s.Name()))
	}
	countless := d.Type == job.AfterBegun || d.Type == job.AfterFailure || corresponds(d)
	if d.Count != 0 && (countless || parent.Array == nil || d.Count < 0 || d.Count > parent.Array.Indices.Len()) {
		return refusal.Errorf(refusal.BadDependency, "%s does not have %d elements", d.On.On(s.Name()), d.Count)
	}
	if corresponds(d) && d.On.IsArray() && s.Job(d.On) != nil && depend.Judge(d, parent) == depend.Impossible {
		l.unmet = append(l.unmet, d) // some elements may yet have a counterpart that succeeds
		return nil
	}
	l.judge(d, parent)
	return nil
}

// judge adds a dependency according to what is known of it.
func (l *linkage) judge(d job.Dependency, parent *job.Job) {
	switch depend.Judge(d, parent) {
	case depend.Undecided:
		l.unmet = append(l.unmet, d)
	case depend.Impossible:
		l.doom = &d
	default:
		l.meet(d, depend.MetAt(d, parent))
	}
}

func (s *State) linkBefore(c access.Caller, ids []job.ID, d job.Dependency, l *linkage) error {
	follower := s.record(d.On)
	switch {
	case len(ids) > 1:
		return refusal.Errorf(refusal.BadDependency, "before* cannot be added to several elements at once")
	case follower == nil || !c.Controls(follower):
		return refusal.Errorf(refusal.BadDependency, "you have no job %s", d.On.On(s.Name()))
	case d.On.Number() == ids[0].Number():
		return refusal.Errorf(refusal.BadDependency, "the job would wait for itself")
	case follower.Phase != job.Waiting || follower.Awaited == 0:
		return refusal.Errorf(refusal.BadDependency, "%s does not wait for more jobs: submit it with depend=on:COUNT", d.On.On(s.Name()))
	case len(l.before) == maxBefore || slices.Contains(namedBy(l.before), d.On):
		return refusal.Errorf(refusal.BadDependency, "before* may name each job once, and at most %d", maxBefore)
	case d.Count < 0 || d.Count > idset.MaxID+1:
		return refusal.Errorf(refusal.BadDependency, "no array has %d elements", d.Count)
	}
	l.before = append(l.before, d)
	return nil
}

// storeLinkage comes before the jobs are saved, and outside their atomic groups. ids are in order.
func (s *State) storeLinkage(l *linkage, ids ...job.ID) {
	switch {
	case len(l.unmet) == 0 || l.doom != nil:
	case l.apart:
		l.list = s.newList(ids)
		s.addDependencies(l.list, l.unmet)
	default:
		l.list = s.storeDependencies(ids, l.unmet)
	}
}

// saveLinked saves an edited job with a stored linkage, and changes the jobs that it names with before*.
func (s *State) saveLinked(j *job.Job, l linkage, also ...store.Op) {
	j.Awaited += l.awaited
	if l.after.After(j.After) {
		j.After = l.after
	}
	if s.Graph.Size(l.list) > 0 { // during a sweep, all its other holders may have gone
		addList(j, l.list)
	}
	s.save(j, also...)
	for _, d := range l.before {
		follower := edit(s.record(d.On))
		follower.Awaited--
		mirror := job.Dependency{Type: job.After + d.Type[len(job.Before):], On: j.ID, Count: d.Count}
		addList(follower, s.storeDependencies([]job.ID{follower.ID}, []job.Dependency{mirror}))
		s.save(follower)
		s.queueParent(j.ID)
	}
	if l.doom != nil {
		s.cancelDependent(edit(j), *l.doom)
	}
}

// passOver takes back a stored linkage from a job that will not be saved with it after all.
func (s *State) passOver(l linkage, id job.ID) {
	if j := s.record(id); l.list != 0 && (j == nil || !slices.Contains(j.DependLists, l.list)) {
		s.removeHolder(l.list, id)
	}
}

// refuseCycle refuses to make the jobs wait for the parents, and the followers for the jobs, if that closes a circle.
func (s *State) refuseCycle(jobs, parents, followers []job.ID) error {
	known := depend.Jobs{Graph: s.Graph, Record: s.record, UnfinishedElements: s.unfinishedElements}
	for _, sweep := range s.sweeps.active {
		if sweep.list != 0 {
			known.HandOuts = append(known.HandOuts, depend.HandOut{List: sweep.list, To: sweep.subject})
		}
	}
	if through, found := known.Circle(jobs, parents, followers); found {
		return refusal.Errorf(refusal.BadDependency, "the job would wait for itself, through %s", through.On(s.Name()))
	}
	return nil
}
