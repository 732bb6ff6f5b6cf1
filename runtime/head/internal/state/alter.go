package state

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// maxAltered bounds the elements that one request gives a record of their own.
const maxAltered = 10_000

// Alter changes a job, an array or some of its elements: all of them, or on error none.
// groups are those of the job's owner.
func (s *State) Alter(c access.Caller, id job.ID, change *api.Alteration, groups []string, finished Archived) error {
	defer s.auditedAlteration(c, id, change)()
	if err := change.Check(); err != nil {
		return refusal.Errorf(refusal.BadValue, "%v", err)
	}
	sel, err := s.selectJobs(c, id, change.Indices)
	if err != nil {
		return err
	}
	if err := s.checkNotAsRoot(c, s.Job(id)); err != nil {
		return err
	}
	if j := s.Job(id); j.Owner == c.Name {
		s.seeCallersGroups(c)
	} else if !c.Controls(j) {
		if err := checkCoordinatorsChange(c, change); err != nil {
			return err
		}
	} else if err := checkOwnersRights(c, j, &change.Options); err != nil {
		return err
	}
	if change.SlotLimit != nil && !id.IsArray() {
		return refusal.Errorf(refusal.BadArray, "only a whole array has a slot limit")
	}
	if err := s.checkNoSweep(id); err != nil {
		return err
	}
	targets, err := s.alterationTargets(sel)
	if err != nil {
		return err
	}
	a := &alteration{State: s, caller: c, change: change, groups: groups, finished: finished, whole: sel.whole, moved: map[load]int{}}
	a.sweep = &Sweep{subject: id, ids: targets, withholdsSubject: true, check: a.check, prepare: a.link, change: a.apply}
	return s.beginSweep(a.sweep)
}

// alterationTargets lists them in order. An array comes before its elements, whose saving changes it.
func (s *State) alterationTargets(sel selection) ([]job.ID, error) {
	switch {
	case sel.whole:
		// What has started is no longer the array's to change.
		waiting := slices.DeleteFunc(sel.records, func(id job.ID) bool { return s.phase(id) != job.Waiting })
		return slices.Insert(waiting, 0, sel.array.ID), nil
	case sel.array != nil && sel.array.Awaited > 0:
		return nil, errArrayAwaits()
	case sel.pending.Len() > maxAltered:
		return nil, refusal.Errorf(refusal.BadArray, "alter the whole array, or at most %d of its elements at a time", maxAltered)
	}
	targets := sel.records
	for index := range sel.pending.All() {
		targets = append(targets, sel.array.ID.Element(index))
	}
	slices.SortFunc(targets, job.ID.Compare)
	return targets, nil
}

// errArrayAwaits refuses an element a record, which would have a depend=on count that before* on the array never lowers.
func errArrayAwaits() error {
	return refusal.Errorf(refusal.BadArray, "alter the whole array: it still waits for jobs to name it with before*")
}

// checkChangeAlone comes before a change that gives a pending element a record of its own.
func (s *State) checkChangeAlone(j *job.Job) error {
	if s.record(j.ID) != nil {
		return nil
	}
	if j.Awaited > 0 {
		return errArrayAwaits()
	}
	return s.checkNoSweep(j.ID) // which has listed the records already, and would miss this one
}

// alteration is one request, which is tried on every target before it is applied to any.
type alteration struct {
	*State
	caller   access.Caller
	change   *api.Alteration
	groups   []string
	finished Archived
	whole    bool

	sweep *Sweep
	moved map[load]int // what the targets checked so far would add to their new queues
	links linkage
}

// altered is the target as it would be, or nil if it has since ceased to be one.
func (a *alteration) altered(id job.ID) (*job.Job, error) {
	j := a.unfinished(id)
	if j == nil || a.whole && j.Phase != job.Waiting || a.beingDeleted(id) {
		return nil, nil
	}
	j = edit(j)
	return j, a.alterJob(a.caller, j, a.change, a.groups)
}

func (a *alteration) check(id job.ID) error {
	a.addLoads(a.moved, +1)
	j, err := a.altered(id)
	a.addLoads(a.moved, -1)
	if j == nil || err != nil {
		return err
	}
	if j.Queue != a.Job(id).Queue {
		a.moved[load{j.Queue, ""}] += j.Size()
		a.moved[load{j.Queue, j.Owner}] += j.Size()
	}
	return a.checkDependencyCount(j, a.change.Depends)
}

func (a *alteration) link() (err error) {
	a.links, err = a.linkJobs(a.caller, a.Job(a.sweep.subject), a.sweep.ids, a.change.Depends, a.finished)
	if err != nil {
		return err
	}
	a.links.apart = a.change.ReplaceDepends
	a.storeLinkage(&a.links, a.sweep.ids...)
	a.sweep.list = a.links.list
	return nil
}

func (a *alteration) apply(id job.ID) error {
	j, err := a.altered(id)
	if j == nil || err != nil {
		a.passOver(a.links, id)
		return err
	}
	a.atomically(func() {
		if old := a.Job(id); old.Queue != j.Queue {
			a.write(a.account(a.book().Queued(j)))
		}
		if a.change.ReplaceDepends {
			a.forgetAncestry(id)
		}
		a.saveLinked(j, a.links)
	})
	if j.Phase == job.Active {
		a.orderAmend(j)
	}
	return nil
}

func (s *State) alterJob(c access.Caller, j *job.Job, change *api.Alteration, groups []string) (err error) {
	if j.Phase == job.Active {
		if err := s.checkRunningChange(c, j, change); err != nil {
			return err
		}
	}
	if change.Group != "" && !slices.Contains(groups, change.Group) {
		return refusal.Errorf(refusal.BadGroup, "user %s is not a member of group %s", j.Owner, change.Group)
	}
	if change.Holds != nil {
		if err := checkHolds(c, *change.Holds^j.Holds); err != nil {
			return err
		}
		s.setHolds(c, j, *change.Holds)
	}
	if change.SlotLimit != nil && j.Array != nil {
		j.Array.SlotLimit, err = s.slotLimit(change.SlotLimit)
		if err != nil {
			return err
		}
	}
	if change.ReplaceDepends {
		j.DependLists = nil
		j.Unmeetable = nil
	}
	if err := s.alterOptions(c, j, change.Options, groups); err != nil {
		return err
	}
	if _, isElement := j.ID.Index(); isElement && slices.ContainsFunc(change.Depends, func(d job.Dependency) bool { return d.Type == job.DependOn }) {
		return refusal.Errorf(refusal.BadDependency, "depend=on: is for a job, or an array none of whose elements has been altered or requeued")
	}
	s.note(j, job.Event{Kind: job.EventModified, By: c.String()})
	return nil
}

func (s *State) alterOptions(c access.Caller, j *job.Job, change job.Options, groups []string) error {
	old := *j
	j.Options, j.Asked = change.Over(j.Options), change.Resources.Over(j.Asked)
	j.Ruling = j.Ruling.Altered(change)
	checked := j.Options
	checked.Name = j.BaseName() // an element's index may take it past the limit
	if err := checked.Check(); err != nil {
		return refusal.Errorf(refusal.BadValue, "%v", err)
	}
	if j.Interactive {
		j.NoRerun = old.NoRerun
	}
	if j.After.After(s.now) {
		j.Eligible = time.Time{}
	}
	resolvePaths(j)
	switch {
	case j.Phase == job.Active:
		keepGranted(j, old.Resources.Walltime)
		return s.admission().Amend(&old, j, groups)
	case j.Queue != old.Queue:
		j.Groups = nil
		s.note(j, job.Event{Kind: job.EventMoved, Queue: old.Queue, By: c.String()})
		return s.admission().Enter(j, groups)
	case s.needsRefit(&old, j):
		return s.admission().Refit(j, groups)
	}
	return nil
}

// checkRunningChange allows only what can still take effect.
func (s *State) checkRunningChange(c access.Caller, j *job.Job, change *api.Alteration) error {
	if change.Queue != "" || !running(j) {
		return s.wrongState(j)
	}
	rest := change.Options
	rest.Name, rest.Stdout, rest.Stderr, rest.NoRerun, rest.Priority = "", job.Path{}, job.Path{}, nil, nil
	rest.MailPoints, rest.MailUsers, rest.KillDelay, rest.Resources.Walltime = "", nil, nil, 0
	rest.LooseName, rest.Note, rest.Tag = false, "", ""
	for name := range rest.Resources.All() {
		return refusal.Errorf(refusal.JobRunning, "Resource_List.%s", name)
	}
	if !reflect.ValueOf(rest).IsZero() || change.Depends != nil || change.ReplaceDepends {
		return refusal.Errorf(refusal.JobRunning, "only the walltime, name, output paths, mail, priority, holds and -r of a running job can change")
	}
	if change.Resources.Walltime > cmp.Or(j.Resources.Walltime, resource.MaxDuration) {
		return c.Require(access.Operator, "raise a running job's walltime")
	}
	return nil
}

// Swap exchanges two waiting jobs' places in line, and their queues if these differ.
// groups gives the groups of each one's owner.
func (s *State) Swap(c access.Caller, ids [2]job.ID, groups [2][]string) error {
	defer s.auditedSwap(c, ids)()
	var old, swapped [2]*job.Job
	for i, id := range ids {
		j, err := s.controlled(c, id)
		if err != nil {
			return err
		}
		if j.Phase != job.Waiting {
			return s.wrongState(j)
		}
		if err := s.checkChangeAlone(j); err != nil {
			return err
		}
		old[i], swapped[i] = j, edit(j)
	}
	if ids[0].Number() == ids[1].Number() && (ids[0] == ids[1] || ids[0].IsArray() || ids[1].IsArray()) {
		return refusal.Errorf(refusal.InvalidRequest, "a job cannot change places with itself")
	}
	for i, j := range swapped {
		other := old[1-i]
		j.Queued, j.Eligible = other.Queued, other.Eligible
		if j.Queue != other.Queue {
			j.Queue = other.Queue
			if err := s.admission().Exchange(j, other, groups[i]); err != nil {
				return err
			}
		}
		s.note(j, s.naming(other.ID, job.Event{Kind: job.EventSwapped, By: c.String()}))
	}
	s.atomically(func() {
		s.save(swapped[0])
		s.save(swapped[1])
	})
	return nil
}
