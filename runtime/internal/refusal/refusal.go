// Package refusal is how the core says no: with a kind, which code may decide by, and a cause for
// people. A dialect turns the kind into its own number and words.
package refusal

import (
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Kind is what was wrong with a request.
type Kind int

// The kinds.
const (
	InvalidRequest Kind = iota + 1
	BadValue
	BadArray
	BadDependency
	UnknownJob
	UnknownQueue
	UnknownNode
	UnknownSignal

	Unauthorized
	BadUser
	BadGroup
	RootSubmits

	NoDefaultQueue
	NoRoute       // no destination of a routing queue takes the job
	QueueDenied   // the queue takes only routed jobs
	QueueDisabled // the queue takes no jobs for now
	QueueFull
	UserQueueFull
	ExceedsLimits
	FilterFirst // the script must pass the site's submit filter, whose path is the cause

	BadState   // the job is not in a state for this
	JobRunning // the change is for waiting jobs only
	NotRerunnable
	CannotRun
	NoMom // the job's node cannot be reached
	Busy  // the same request may succeed later

	QueueExists
	QueueBusy // the queue to delete has jobs
	NodeExists
	BadConfiguration
	StaleRevision // the configuration has changed since the plan was made

	// EndOfKinds lets a dialect's test check that it has words for every kind.
	EndOfKinds
)

// Error is a refused request, which has changed nothing.
type Error struct {
	Kind  Kind
	Cause string
	// State is the job's, where that is the whole cause.
	State job.State
	// About may be set where a job's request is refused.
	About job.Aspect
}

// Errorf is a refusal with a formatted cause.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Sprintf(format, args...)}
}

// WrongState refuses what cannot be done to a job in that state.
func WrongState(state job.State) *Error {
	return &Error{Kind: BadState, Cause: "the job is in state " + string(state), State: state}
}

func (e *Error) Error() string { return e.Cause }

// Is reports whether err is a refusal of that kind.
func Is(err error, kind Kind) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Kind == kind
}
