package admit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Refit is for a waiting job that has been changed and stays in its queue.
func (s Site) Refit(j *job.Job, groups []string) error {
	if err := s.fit(j, groups); err != nil {
		return err
	}
	return s.checkOnward(j, groups)
}

// fit works out what the job has in j.Queue from what its owner asked for, and checks it.
// Rules are applied where a job will run, since only there does it have all its defaults.
func (s Site) fit(j *job.Job, groups []string) error {
	rules.Undo(j)
	if s.Rules == nil {
		return s.fitResources(j)
	}
	if s.Config.Queues[j.Queue].Routes() {
		j.Ruling = rules.Note(j)
		j.Ruling.Asked = cmp.Or(j.Ruling.Asked, new(j.Asked)) // the queue's defaults are about to become part of j.Asked
		return s.fitResources(j)
	}
	// A setting can bring the job into another rule's selection, so it is looked at again
	// after each. That ends, since no rule is applied twice.
	applied := s.Rules.ApplyFirst(s.Policy, j, groups)
	asked := *j
	for {
		*j = asked
		err := s.fitResources(j)
		if err != nil {
			if _, flaw := j.Resources.Shape(); flaw != nil {
				return err
			}
			_ = s.CheckPolicy(j) // for the default account: a setting may yet mend the job
		}
		facts := s.read(j, groups)
		settings := s.Rules.NextSettings(facts, applied)
		if settings == nil {
			return verdict(j, s.Rules.Judge(facts), err)
		}
		applied = append(applied, settings[0].Rule)
		rules.Apply(&asked, settings)
	}
}

func (s Site) read(j *job.Job, groups []string) *rules.Facts {
	if j.Array != nil {
		return rules.Read(s.Policy, s.Snapshot.Cluster, j, groups, j.Array.Indices.Len())
	}
	return rules.Read(s.Policy, s.Snapshot.Cluster, j, groups, s.ArraySize(j))
}

// verdict prefers a rule's refusal, which has the site's message, to that of a limit.
// A refusal of the job's account comes before both, since the rules may have seen the wrong one.
func verdict(j *job.Job, broken rules.Breaches, err error) error {
	if len(broken) > 0 && (err == nil || refusal.Is(err, refusal.ExceedsLimits)) {
		return refuseByRules(broken)
	}
	// The owner cannot make sense of a refusal of something that they did not ask for.
	if refused, ok := errors.AsType[*Refusal](err); ok {
		for _, set := range j.Ruling.Settings() {
			refused.Answer.Cause += " (rule " + set.Rule + " set " + set.Name + "=" + set.Value + ")"
		}
	}
	return err
}

func refuseByRules(broken rules.Breaches) error {
	kind := refusal.InvalidRequest
	if broken.PassesBound() {
		kind = refusal.ExceedsLimits
	}
	return &Refusal{Answer: refusal.Errorf(kind, "%s", broken), Rule: broken.Summary(), Broken: broken.Rules()}
}

// checkOnward refuses a job that is to stay in a routing queue for now, if rules will shut it out of every destination.
func (s Site) checkOnward(j *job.Job, groups []string) error {
	if s.Rules == nil || !s.Config.Queues[j.Queue].Routes() {
		return nil
	}
	s.lookingAhead = true
	err := s.route(new(*j), groups, nil)
	if refused, ok := errors.AsType[*Refusal](err); ok && refused.Broken != nil {
		return err
	}
	return nil
}

// noteRouter records on a job that its routing queue passes it on.
func (s Site) noteRouter(j *job.Job) {
	if s.Rules != nil {
		j.Ruling = rules.Note(j)
		j.Ruling.Via = append(slices.Clip(j.Ruling.Via), j.Queue)
	}
}

// forgetRouters is for a job that is moved by hand.
func forgetRouters(j *job.Job) {
	if j.Ruling != nil {
		j.Ruling = rules.Note(j)
		j.Ruling.Via = nil
	}
}

// Amend checks a change of a running job from old to j. No rule can set anything now, so one that would refuses.
// A job that is older than a rule may go on breaking it, but no worse.
func (s Site) Amend(old, j *job.Job, groups []string) error {
	if s.Rules != nil {
		before := s.Rules.Judge(s.read(old, groups))
		if broken := s.Rules.Judge(s.read(j, groups)).WorseThan(before); len(broken) > 0 {
			return refuseByRules(broken)
		}
	}
	if j.Ruling != nil {
		j.Ruling = rules.Note(j)
		j.Ruling.Set = slices.DeleteFunc(slices.Clone(j.Ruling.Set), func(set job.Setting) bool { return !rules.Holds(j, set) })
	}
	return nil
}
