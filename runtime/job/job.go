package job

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Job is the record of a job, an array or an element. The server never changes
// a record that it has published: it replaces it with a copy.
//
// The fields "for readers", here and in the types that it names, are empty inside the server.
// They are made from the others when a job is sent to a client or a node.
type Job struct {
	ID         ID      `json:"id"`
	Owner      string  `json:"owner"`
	SubmitHost string  `json:"submitHost"`
	Dialect    Dialect `json:"dialect,omitempty"`
	// Groups are all the owner's, kept only while a routing queue has yet to apply access lists to them.
	Groups []string `json:"groups,omitempty"`
	// Options have the queue's defaults applied; Name, Queue, Group and both output paths are set.
	Options
	// Asked is the resources as submitted, from which a move to another queue starts afresh.
	Asked resource.List `json:"asked,omitzero"`
	// WorkDir is PBS_O_WORKDIR, and SubmitQueue PBS_O_QUEUE.
	WorkDir     string `json:"workDir"`
	SubmitQueue string `json:"submitQueue"`

	Phase       Phase `json:"phase"`
	Holds       Holds `json:"holds,omitempty"`
	Interactive bool  `json:"interactive,omitempty"`
	// Delivered is whether an earlier attempt's output has arrived, so that later ones append to it.
	Delivered bool `json:"delivered,omitempty"`
	// Deferred is when a defer hold ends.
	Deferred time.Time `json:"deferred,omitzero"`
	// Depends is the dependencies that are not yet met, as a client is told them.
	Depends []Dependency `json:"depends,omitempty"`
	// DependLists stands for them inside the server.
	DependLists []DependList `json:"-"`
	// Awaited is how many more before* dependencies must name this job (depend=on:N).
	Awaited int    `json:"awaited,omitempty"`
	Array   *Array `json:"array,omitempty"`
	// Unmeetable is a dependency that can never be met. It holds a job that OutlivesDependency.
	Unmeetable *Dependency `json:"unmeetable,omitempty"`
	Standing
	// Ruling is nil for most jobs.
	Ruling *Ruling `json:"ruling,omitempty"`

	Created  time.Time `json:"created"`
	Queued   time.Time `json:"queued"` // its place in line: qorder swaps it, a requeue keeps it
	Eligible time.Time `json:"eligible,omitzero"`
	Modified time.Time `json:"modified"`
	Ended    time.Time `json:"ended,omitzero"`

	// Attempt is the current or last run; nil until the first start.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Faults is how many attempts in a row a node failed to start.
	Faults int `json:"faults,omitempty"`
	// Avoidance is the nodes that have turned it away since it last ran.
	Avoidance Avoidance `json:"avoidance,omitzero"`
	// Losses is how many attempts were lost with a node since the job was last released.
	Losses int `json:"losses,omitempty"`
	// HeldForLosses is whether the server set the user hold because of them. The remarks then say so.
	HeldForLosses bool `json:"heldForLosses,omitempty"`
	// Exit is nil until the job is complete, and stays so if it was deleted before it ran.
	Exit *Exit `json:"exit,omitempty"`
	// ExitStatus is for readers: Exit as TORQUE's number.
	ExitStatus *int `json:"exitStatus,omitempty"`
	// Remarks are the events that explain the job's present state. Most jobs have none, or one.
	Remarks []Event `json:"remarks,omitempty"`
	// Comment is for readers: the Remarks in words.
	Comment string `json:"comment,omitempty"`
	// Events are the job's story, oldest first.
	Events []Event `json:"events,omitempty"`
	// Seal is only on a node's copy, and shows that the server gave it out.
	Seal []byte `json:"seal,omitempty"`
}

// Phase is how far a job has come. Holds and start times do not change it.
type Phase string

// The phases.
const (
	Waiting  Phase = "waiting"
	Active   Phase = "active" // has an attempt that is not over
	Complete Phase = "complete"
)

// State is the letter that qstat shows.
type State string

// The states.
const (
	StateQueued    State = "Q"
	StateHeld      State = "H"
	StateWaiting   State = "W"
	StateRunning   State = "R"
	StateSuspended State = "S"
	StateExiting   State = "E"
	StateComplete  State = "C"
)

// State is the job's letter at the given time.
func (j *Job) State(now time.Time) State {
	switch {
	case j.Phase == Complete:
		return StateComplete
	case j.Array != nil && j.Array.Running > 0:
		return StateRunning
	case j.Phase == Active && j.Attempt.Result != nil:
		return StateExiting
	case j.Phase == Active && !j.Attempt.Suspended.IsZero():
		return StateSuspended
	case j.Phase == Active:
		return StateRunning
	case j.AllHolds() != 0:
		return StateHeld
	case j.After.After(now):
		return StateWaiting
	}
	return StateQueued
}

// AllHolds is Holds plus the system hold that stands for unmet dependencies.
func (j *Job) AllHolds() Holds {
	if len(j.Depends) > 0 || len(j.DependLists) > 0 || j.Awaited > 0 || j.Unmeetable != nil {
		return j.Holds | SystemHold
	}
	return j.Holds
}

// Succeeded reports whether the job is complete with exit code 0.
func (j *Job) Succeeded() bool {
	if j.Exit == nil { // a server of the first release sends only the number
		return j.ExitStatus != nil && *j.ExitStatus == 0
	}
	return j.Exit.Succeeded()
}
