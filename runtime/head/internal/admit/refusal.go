package admit

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Refusal is why a job may not enter a queue.
type Refusal struct {
	// Answer is for the job's owner.
	Answer *refusal.Error
	// Rule says the same without the job's particulars, so that a report can count alike refusals.
	Rule string
	// Broken names those of the site's rules that refused the job.
	Broken []string
}

func (r *Refusal) Error() string { return r.Answer.Error() }

// Unwrap gives the answer.
func (r *Refusal) Unwrap() error { return r.Answer }

// mayPass reports whether the same job could be admitted later.
func (r *Refusal) mayPass() bool {
	kind := r.Answer.Kind
	return kind == refusal.QueueDisabled || kind == refusal.QueueFull || kind == refusal.UserQueueFull
}

func refuse(kind refusal.Kind, rule, format string, args ...any) error {
	return &Refusal{Answer: refusal.Errorf(kind, format, args...), Rule: rule}
}

// refuseFor is a refusal whose rule is an error, which may be about an aspect. lead begins the cause.
func refuseFor(kind refusal.Kind, lead string, why error) error {
	return &Refusal{Answer: &refusal.Error{Kind: kind, Cause: lead + why.Error(), About: job.AspectOf(why)}, Rule: why.Error()}
}

// refuseEntry is a refusal by the job's queue. rule completes "queue NAME ...".
func refuseEntry(j *job.Job, kind refusal.Kind, rule, cause string) error {
	return refuse(kind, "queue "+j.Queue+" "+rule, "%s: user %s@%s, queue %s", cause, j.Owner, j.SubmitHost, j.Queue)
}

// TORQUE's words for a breach of each kind of bound.
const (
	aboveMaximum = "cannot satisfy queue max"
	belowMinimum = "Cannot satisfy queue min"
)

func refuseBreach(j *job.Job, words string, b resource.Breach) error {
	rule := fmt.Sprintf("its %s is outside the bound of queue %s, %s", b.Resource, j.Queue, b.Bound)
	answer := refusal.Errorf(refusal.ExceedsLimits, "%s %s requirement: the job asks for %s, and the bound in queue %s is %s",
		words, b.Resource, b.Asked, j.Queue, b.Bound)
	switch b.Resource {
	case "walltime":
		answer.About = job.AboutWalltime
	case "nodect":
		answer.About = job.AboutNodeCount
	}
	return &Refusal{Answer: answer, Rule: rule}
}
