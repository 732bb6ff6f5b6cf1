package job

import (
	"slices"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// Array makes a job the template of its elements. An element gets a record of
// its own only when it starts or is altered; until then it is a member of a set here.
type Array struct {
	Indices   idset.Set `json:"indices"`
	SlotLimit *int      `json:"slotLimit,omitempty"` // most elements running at once; 0 holds all

	Pending   idset.Set `json:"pending,omitzero"`   // waiting, without a record
	Cancelled idset.Set `json:"cancelled,omitzero"` // deleted while pending
	// Deletions says when and why, oldest first. Of very many, those closest in time are joined.
	Deletions []Deletion `json:"deletions,omitempty"`
	// Held is the holds on some pending elements; those on all of them are the template's.
	Held []HeldElements `json:"held,omitempty"`

	// Counts of the elements that have a record.
	Unfinished int `json:"unfinished,omitempty"`
	Running    int `json:"running,omitempty"`
	Started    int `json:"started,omitempty"` // at least once
	Succeeded  int `json:"succeeded,omitempty"`
	Failed     int `json:"failed,omitempty"`
	// FailedIndices names the Failed, until it has grown too large.
	FailedIndices idset.Set `json:"failedIndices,omitzero"`
	// FirstFailedExit is the end of the first element that did not succeed.
	FirstFailedExit *Exit `json:"firstFailedExit,omitempty"`
	// FirstFailure is for readers: FirstFailedExit as TORQUE's number.
	FirstFailure *int `json:"firstFailure,omitempty"`

	Losses ArrayLosses `json:"losses,omitzero"`
}

// ArrayLosses counts how often in a row an array's elements were lost with their nodes.
type ArrayLosses struct {
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
	// EndsSince is how many elements have ended by themselves since the last.
	EndsSince int `json:"endsSince,omitempty"`
}

// HeldElements is the pending elements under one kind of hold.
type HeldElements struct {
	Hold    Holds     `json:"hold"`
	Indices idset.Set `json:"indices"`
}

// Unheld is the pending elements that have no hold of their own.
func (a *Array) Unheld() idset.Set {
	free := a.Pending
	for _, h := range a.Held {
		free = free.Minus(h.Indices)
	}
	return free
}

// Room is how many more elements the slot limit lets run.
func (a *Array) Room() int {
	if a.SlotLimit == nil {
		return a.Indices.Len()
	}
	return max(0, *a.SlotLimit-a.Running)
}

// Element is the record that a pending or cancelled element of the array j stands for.
func (j *Job) Element(index int) *Job {
	e := *j
	e.ID = j.ID.Element(index)
	e.Name += "-" + strconv.Itoa(index)
	e.Array, e.Exit, e.ExitStatus = nil, nil, nil
	e.Events = slices.Clip(j.Events[:min(1, len(j.Events))])
	for _, h := range j.Array.Held {
		if h.Indices.Has(index) {
			e.Holds |= h.Hold
		}
	}
	if j.Array.Cancelled.Has(index) {
		e.Phase, e.Ended = Complete, j.Modified
	}
	if why := j.Array.deletionOf(index); why != nil {
		e.Ended, e.Modified = why.Time, why.Time
		e.Remarks = []Event{*why}
		e.Events = append(e.Events, *why)
	}
	return &e
}
