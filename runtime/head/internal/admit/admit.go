// Package admit decides whether a job may enter a queue, where it is routed,
// and what defaults it gets there. The server and the simulator both call it.
package admit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Site is what admission reads of a cluster at one moment. Its methods change
// only the job that they are given, and each error that they return is a *Refusal.
type Site struct {
	// Config has the queues, draining ones too.
	Config   *spec.Spec
	Policy   *sched.Policy
	Snapshot sched.Snapshot
	Now      sched.Time
	// Queued counts a user's unfinished jobs in a queue, or everybody's if user is empty.
	Queued func(queue, user string) int
	// Rules is nil if the site has none. Otherwise ArraySize gives that of an element's array, and 0 for any other job.
	Rules     *rules.Book
	ArraySize func(j *job.Job) int

	// lookingAhead routes as if no routing queue were stopped.
	lookingAhead bool
	// admittedAccount is one that the job was accepted with, and keeps although the accounts have since changed.
	admittedAccount string
}

// Enter admits j to j.Queue, or to wherever that routes it. groups are all its
// owner's. A job that must wait in a routing queue keeps them in j.Groups.
// On error j is unchanged.
func (s Site) Enter(j *job.Job, groups []string) error {
	entered := *j
	forgetRouters(&entered)
	if err := s.enter(&entered, groups, nil); err != nil {
		return err
	}
	*j = entered
	return nil
}

// enter is Enter for a job that has come through the routing queues via. It may change j on error too.
func (s Site) enter(j *job.Job, groups, via []string) error {
	q, exists := s.Config.Queues[j.Queue]
	if !exists {
		return refuse(refusal.UnknownQueue, "there is no queue "+j.Queue,
			"requested queue not found: unknown queue %s; %s", j.Queue, QueueNames(s.Config))
	}
	if err := s.checkAccess(j, &q, groups, via); err != nil {
		return err
	}
	if err := s.fit(j, groups); err != nil {
		return err
	}
	if !q.Started && !s.lookingAhead {
		if err := s.checkOnward(j, groups); err != nil {
			return err
		}
	}
	// What may pass comes last, so that a routing queue waits only for a queue that would take the job.
	if err := s.checkRoom(j, &q); err != nil {
		return err
	}
	if q.Routes() {
		return s.route(j, groups, via)
	}
	return nil
}

// Exchange admits j to j.Queue in the place of a job that leaves it. It is not routed yet.
func (s Site) Exchange(j, leaving *job.Job, groups []string) error {
	q := s.Config.Queues[j.Queue]
	j.Groups = nil
	if q.Routes() {
		j.Groups = groups
	}
	if err := s.checkAccess(j, &q, groups, nil); err != nil {
		return err
	}
	forgetRouters(j)
	if err := s.Refit(j, groups); err != nil {
		return err
	}
	more := j.Size() - leaving.Size()
	if leaving.Owner != j.Owner {
		return s.checkCounts(j, &q, more, j.Size())
	}
	return s.checkCounts(j, &q, more, more)
}

// Retry tries again to place a job that waits in a routing queue, and reports whether it has moved on.
// One that no destination takes any more stays: it was acknowledged, and the next edit may mend that.
func (s Site) Retry(j *job.Job) bool {
	s.admittedAccount = j.Account
	if from := j.Queue; s.Config.Queues[from].Routes() {
		return s.route(j, j.Groups, nil) == nil && j.Queue != from
	}
	// An edit has made it an execution queue.
	settled := *j
	settled.Groups = nil
	if s.fit(&settled, j.Groups) != nil {
		return false
	}
	*j = settled
	return true
}

// QueueNames is a phrase that lists the queues.
func QueueNames(config *spec.Spec) string {
	names := slices.Sorted(maps.Keys(config.Queues))
	if len(names) == 0 {
		return "there are no queues"
	}
	return fmt.Sprintf("the queues are %.400s", strings.Join(names, ", "))
}

func (s Site) checkAccess(j *job.Job, q *spec.Queue, groups, via []string) error {
	asUser, asMember := q.ACL.AdmitsUser(s.Config, j.Owner, j.SubmitHost), q.ACL.AdmitsGroup(groups...)
	if q.ACL.EitherSuffices() && (asUser || asMember) {
		asUser, asMember = true, true
	}
	switch {
	case q.FromRouteOnly && via == nil:
		return refuseEntry(j, refusal.QueueDenied, "takes only routed jobs", "queue accepts only routed jobs, no direct submission")
	case !asUser:
		return refuseEntry(j, refusal.Unauthorized, "does not admit user "+j.Owner, "user ACL rejected the submitting user")
	case !asMember:
		return refuseEntry(j, refusal.Unauthorized, "admits no group of user "+j.Owner, "group ACL is not satisfied")
	case !q.ACL.AdmitsHost(j.SubmitHost):
		return refuseEntry(j, refusal.Unauthorized, "does not admit host "+j.SubmitHost, "host ACL rejected the submitting host")
	}
	return nil
}

func (s Site) checkRoom(j *job.Job, q *spec.Queue) error {
	if !q.Enabled {
		return refuseEntry(j, refusal.QueueDisabled, "is disabled", "queue is disabled")
	}
	return s.checkCounts(j, q, j.Size(), j.Size())
}

// checkCounts takes how many more jobs the queue would have in all, and of j's owner.
func (s Site) checkCounts(j *job.Job, q *spec.Queue, more, moreOfOwner int) error {
	switch {
	case q.MaxQueuable > 0 && more > 0 && s.Queued(j.Queue, "")+more > q.MaxQueuable:
		return refuseEntry(j, refusal.QueueFull, "is full (maxQueuable)", "total number of jobs in queue exceeds the queue limit")
	case q.MaxUserQueuable > 0 && moreOfOwner > 0 && s.Queued(j.Queue, j.Owner)+moreOfOwner > q.MaxUserQueuable:
		return refuseEntry(j, refusal.UserQueueFull, "is full for the user (maxUserQueuable)", "total number of current user's jobs exceeds the queue limit")
	}
	return nil
}

// route moves j from a routing queue to the first destination that takes it.
// It stays if the queue is stopped, or a destination is only full or disabled.
func (s Site) route(j *job.Job, groups, via []string) error {
	q := s.Config.Queues[j.Queue]
	j.Groups = groups
	if !q.Started && !s.lookingAhead {
		return nil
	}
	via = append(slices.Clip(via), j.Queue)
	var causes, broken []string
	summary := "no destination of queue " + j.Queue + " takes it"
	mayPass := false
	for _, destination := range q.Route {
		if slices.Contains(via, destination) {
			continue
		}
		moved := *j
		s.noteRouter(&moved)
		moved.Queue = destination
		moved.Groups = nil
		why, refused := errors.AsType[*Refusal](s.enter(&moved, groups, via))
		if !refused {
			*j = moved
			return nil
		}
		mayPass = mayPass || why.mayPass()
		causes = append(causes, destination+": "+why.Answer.Cause)
		if broken == nil && why.Broken != nil {
			summary += ": " + why.Rule
		}
		broken = append(broken, why.Broken...)
	}
	if mayPass {
		return nil
	}
	return &Refusal{Answer: refusal.Errorf(refusal.NoRoute, "%s", strings.Join(causes, "; ")), Rule: summary, Broken: broken}
}

// CheckPolicy gives j, whose queue and resources are settled, its QOS and
// default account, or refuses it if it can never run.
func (s Site) CheckPolicy(j *job.Job) error {
	account, err := s.accountOf(j)
	if err != nil {
		return err
	}
	j.Account = account
	j.Avoidance = job.Avoidance{} // what it now asks for may leave it no other nodes
	request := s.Policy.Request(j)
	if request.Flaw != nil {
		return refuseFor(refusal.ExceedsLimits, "the job can never run: ", request.Flaw)
	}
	if err := s.Snapshot.Impossible(s.Now, request); err != nil {
		return refuseFor(refusal.ExceedsLimits, "cannot locate feasible nodes: ", err)
	}
	j.QOS = request.Credentials[sched.QOS]
	return nil
}
