package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxEvent bounds the bytes of an event's text.
const maxEvent = 4096

// Events are copies with their Text set.
func Events(events []job.Event) []job.Event {
	events = slices.Clone(events)
	for i := range events {
		events[i].Text = Event(&events[i])
	}
	return events
}

// Event is a line of a job's story. That of a node begins with the node's name.
func Event(e *job.Event) string {
	text := sentence(e)
	if e.Source == job.FromMom && e.Node != "" {
		text = e.Node + ": " + text
	}
	return text[:min(len(text), maxEvent)]
}

// Comment is a job's remarks as one text.
func Comment(remarks []job.Event) string {
	var comment string
	for i := range remarks {
		if i > 0 {
			comment += ". "
		}
		switch e := &remarks[i]; e.Kind {
		case job.EventStarted:
			comment += pbs.JobStarted(e.Time)
		case job.EventDependencyFailed:
			comment += pbs.DeletedByDependency(fullID(e))
		default:
			comment += sentence(e)
		}
	}
	return comment
}

// Waiting is the comment of a job that waits for this reason.
func Waiting(j *job.Job, why job.Reason) string {
	comment := pbs.WaitingComment(why)
	if (j.Attempt != nil || j.HeldForLosses) && len(j.Remarks) > 0 {
		comment += " (" + Comment(j.Remarks) + ")"
	}
	return comment
}

// sentence is "" for nil.
func sentence(e *job.Event) string {
	if e == nil {
		return ""
	}
	switch e.Kind {
	case job.EventText, job.EventDeliveryFailed, job.EventNodeWarning:
		return e.Detail

	case job.EventSubmitted:
		return "submitted by " + e.By + " to queue " + e.Queue
	case job.EventAdvice:
		return "qsub: " + e.Detail
	case job.EventRouted:
		return "routed to queue " + e.Queue
	case job.EventModified:
		return "modified " + requested(e)
	case job.EventMoved:
		return "moved from queue " + e.Queue + " " + requested(e)
	case job.EventSwapped:
		return "changed places with " + fullID(e) + " " + requested(e)
	case job.EventHoldsSet:
		return fmt.Sprintf("holds set to %s %s", e.Holds, requested(e))
	case job.EventElementHoldsChanged:
		return "holds of elements " + e.Elements + " changed " + requested(e)
	case job.EventPrioritySet:
		return fmt.Sprintf("system priority %d and offset %d set %s", e.Priority, e.Offset, requested(e))
	case job.EventDependenciesMet:
		return "dependencies met"
	case job.EventDependencyFailed:
		return fmt.Sprintf("%s (%s can never be met)", pbs.DeletedByDependency(fullID(e)), e.Dependency)

	case job.EventStarted:
		return pbs.JobRun(e.Slots) + " " + starter(e)
	case job.EventFirstElementStarted:
		return "first element started"
	case job.EventSignalSent:
		return fmt.Sprintf("signal %d sent %s", e.Number, requested(e))
	case job.EventMessageSent:
		return "message sent " + requested(e)
	case job.EventWarned:
		return fmt.Sprintf("signal %d sent, %s before the walltime runs out", e.Number, e.Duration)
	case job.EventSuspended:
		if e.By == "" {
			return "Job suspended: " + sentence(e.Cause)
		}
		return "Job suspended " + requested(e)
	case job.EventResumed:
		if e.By == "" {
			return "Job resumed: its processors are free again"
		}
		return "Job resumed " + requested(e)
	case job.EventFaultTolerated:
		return sentence(e.Cause) + "; the job is fault tolerant and carries on"

	case job.EventDeleted:
		return deletion(e)
	case job.EventRerun:
		return "Job rerun " + requested(e)
	case job.EventPreempted:
		return "preempted by job " + fullID(e)
	case job.EventOverCPUTime:
		return pbs.OverCPUTime(e.Usage.CPU, e.Limit)
	case job.EventOverVirtualMemory:
		return pbs.OverVirtualMemory(e.Usage.VMem, e.Limit)
	case job.EventPartEnded:
		return "the job's part on " + e.Node + " ended"
	case job.EventNodeSilent:
		return fmt.Sprintf("node failure: %s has been silent for %s", e.Node, e.Duration)
	case job.EventNodeLostRecord:
		return "node " + e.Node + " has lost its record of the job"
	case job.EventNodeLeft:
		return "this node has left the job"
	case job.EventUnknownAfterRestore:
		return "the server was restored from a backup, and " + e.Node + " has no record of the job"
	case job.EventUnknownToNode:
		return "node " + e.Node + " has no record of the job"

	case job.EventEnded:
		return pbs.JobEnded(e.Exit, e.Usage)
	case job.EventArrayEnded:
		return fmt.Sprintf("array ended: %d succeeded, %d failed, %d deleted while waiting", e.Succeeded, e.Failed, e.Cancelled)
	case job.EventRequeued:
		return "Job requeued: " + sentence(e.Cause)
	case job.EventUndelivered:
		return "output not delivered: " + sentence(e.Cause)
	case job.EventRunUndelivered:
		return fmt.Sprintf("output of run %d not delivered from %s: %s", e.Number, e.Node, sentence(e.Cause))
	case job.EventOutputKept:
		return fmt.Sprintf("Output not delivered: %s. It is kept on %s: read it with qcat %s", sentence(e.Cause), e.Node, fullID(e))
	case job.EventOutputStranded:
		return fmt.Sprintf("Any output so far stays on %s: once that is back, read it with qcat %s", e.Node, quotedID(e))
	case job.EventHeldForLosses:
		return fmt.Sprintf("Job held: it was lost with its node %d times, and may be the cause (last: %s). Release it with qrls %s",
			e.Count, sentence(e.Cause), quotedID(e))
	case job.EventArrayHeldForLosses:
		return fmt.Sprintf("Array held: elements were lost with their nodes %d times in a row, and may be the cause (last: %s). Release it with qrls %s",
			e.Count, sentence(e.Cause), quotedID(e))

	case job.EventRecalled:
		return "recalled by " + e.Node + " after the server was restored from a backup"
	case job.EventArrayRecalled:
		return "Submitted after the backup that the server was restored from: only the elements that had started are known"
	case job.EventHeldByRepair:
		return "Held by torsion repair: a deletion of this job may have been lost. Use qdel or qrls"

	case job.EventScriptStarted:
		return fmt.Sprint("started as session ", e.Number)
	case job.EventDelivered:
		return "delivered " + e.Detail
	case job.EventUnlimitedEpilogues:
		return "the epilogues run without the job's limits: " + e.Detail
	case job.EventAppendFailed:
		return "cannot add to the output: " + e.Detail
	case job.EventRepinFailed:
		return "cannot move to other cores: " + e.Detail
	case job.EventCleanUpFailed:
		return "cannot clean up: " + e.Detail
	case job.EventRecordFailed:
		return "cannot record the end: " + e.Detail
	case job.EventLeftoversUnfinished:
		return fmt.Sprint("processes that the script left running had not finished after ", e.Duration)
	case job.EventProcessesUnkillable:
		if e.Count == 1 {
			return "1 process outlives KILL, most likely in a file system that hangs; its slots stay taken"
		}
		return fmt.Sprintf("%d processes outlive KILL, most likely in a file system that hangs; their slots stay taken", e.Count)
	case job.EventStagedFileKept:
		if e.Count == 1 {
			return "kept " + e.Detail + ", which has changed since it was staged"
		}
		return fmt.Sprintf("kept %s and %d more, which have changed since they were staged", e.Detail, e.Count-1)
	}
	return strings.TrimSpace(string(e.Kind) + " " + e.Detail) // of a later release
}

func requested(e *job.Event) string { return "at request of " + e.By }

func starter(e *job.Event) string {
	switch {
	case e.By != "":
		return requested(e)
	case e.Backfill:
		return "by the scheduler, as backfill"
	}
	return "by the scheduler"
}

func deletion(e *job.Event) string {
	text := pbs.JobDeleted(cmp.Or(e.By, "one of several users"))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	if e.Elements != "" {
		text += ": elements " + e.Elements
	}
	return text
}

func fullID(e *job.Event) string {
	if e.Job == nil {
		return ""
	}
	return e.Job.On(e.Server)
}

// quotedID is the id as a user must type it: a shell would expand the brackets of an array or an element.
func quotedID(e *job.Event) string {
	if e.Job == nil || *e.Job == job.NewID(e.Job.Number()) {
		return fullID(e)
	}
	return "'" + fullID(e) + "'"
}
