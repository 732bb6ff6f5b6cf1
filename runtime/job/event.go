package job

import "time"

// Event is something that happened to a job. Its Kind says which of the other fields it uses.
type Event struct {
	Time   time.Time `json:"time,omitzero"`
	Source Source    `json:"source,omitempty"`
	// Text is for readers: the event as tracejob tells it.
	Text string    `json:"text,omitempty"`
	Kind EventKind `json:"kind,omitempty"`

	By    string `json:"by,omitempty"` // who asked for it, as user@host
	Queue string `json:"queue,omitempty"`
	Node  string `json:"node,omitempty"`
	// Job is a job that the event names, and Server its server.
	Job    *ID    `json:"job,omitempty"`
	Server string `json:"server,omitempty"`
	// Slots are an attempt's as ExecHost gives them, and Elements an array's indices. Both are cut short if long.
	Slots    string `json:"slots,omitempty"`
	Elements string `json:"elements,omitempty"`
	// Detail is text from outside the server: a user's message, a file's name, an error on a node.
	Detail string `json:"detail,omitempty"`

	Backfill   bool          `json:"backfill,omitempty"`
	Holds      Holds         `json:"holds,omitempty"`
	Dependency DependType    `json:"dependency,omitempty"`
	Exit       Exit          `json:"exit,omitzero"`
	Usage      Usage         `json:"usage,omitzero"`
	Limit      int64         `json:"limit,omitempty"` // in seconds or bytes
	Duration   time.Duration `json:"duration,omitempty"`
	// Number identifies a signal, a session, a process or an attempt.
	Number   int   `json:"number,omitempty"`
	Count    int   `json:"count,omitempty"`
	Priority int64 `json:"priority,omitempty"`
	Offset   int64 `json:"offset,omitempty"`
	// How an array's elements ended.
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Cancelled int `json:"cancelled,omitempty"`

	// Cause is the event that led to this one, if it is known.
	Cause *Event `json:"cause,omitempty"`
}

// Private reports whether the event may quote the job's script, and so must stay off a public page.
func (e *Event) Private() bool { return e.Kind == EventAdvice }

// Source is who saw an event.
type Source string

// The sources. The API has them as tracejob's letters.
const (
	FromServer    Source = "S"
	FromScheduler Source = "L"
	FromMom       Source = "M"
)

// EventKind is what happened. The names are stored. The comment of each kind lists the fields that it uses.
type EventKind string

// EventText has only a sentence, in Detail: a node's reason for an end, or an event of the first release.
const EventText EventKind = "text"

// Before a job starts.
const (
	EventSubmitted           EventKind = "submitted"           // By, Queue
	EventAdvice              EventKind = "advice"              // Detail: what the submitting command noticed
	EventRouted              EventKind = "routed"              // Queue
	EventModified            EventKind = "modified"            // By
	EventMoved               EventKind = "moved"               // By, and the Queue that it left
	EventSwapped             EventKind = "swapped"             // By, Job
	EventHoldsSet            EventKind = "holdsSet"            // By, Holds
	EventElementHoldsChanged EventKind = "elementHoldsChanged" // By, Elements
	EventPrioritySet         EventKind = "prioritySet"         // By, Priority, Offset
	EventDependenciesMet     EventKind = "dependenciesMet"
	EventDependencyFailed    EventKind = "dependencyFailed" // Job, Dependency
)

// While it runs. Without By, the scheduler decided.
const (
	EventStarted             EventKind = "started" // Slots, and By or Backfill
	EventFirstElementStarted EventKind = "firstElementStarted"
	EventSignalSent          EventKind = "signalSent"     // By, Number
	EventMessageSent         EventKind = "messageSent"    // By
	EventWarned              EventKind = "warned"         // the signal's Number, and the Duration that was left
	EventSuspended           EventKind = "suspended"      // By or Cause
	EventResumed             EventKind = "resumed"        // By
	EventFaultTolerated      EventKind = "faultTolerated" // Cause
)

// Why the server ends an attempt, or a part of one.
const (
	EventDeleted             EventKind = "deleted"           // By, Detail, Elements
	EventRerun               EventKind = "rerun"             // By
	EventPreempted           EventKind = "preempted"         // Job
	EventOverCPUTime         EventKind = "overCPUTime"       // Usage, Limit
	EventOverVirtualMemory   EventKind = "overVirtualMemory" // Usage, Limit
	EventPartEnded           EventKind = "partEnded"         // Node
	EventNodeSilent          EventKind = "nodeSilent"        // Node, Duration
	EventNodeLostRecord      EventKind = "nodeLostRecord"    // Node
	EventNodeLeft            EventKind = "nodeLeft"
	EventUnknownAfterRestore EventKind = "unknownAfterRestore" // Node, of an attempt that the backup has
	EventUnknownToNode       EventKind = "unknownToNode"       // Node, of an attempt that another node recalled
)

// After an attempt.
const (
	EventEnded              EventKind = "ended"              // Exit, Usage
	EventArrayEnded         EventKind = "arrayEnded"         // Succeeded, Failed, Cancelled
	EventRequeued           EventKind = "requeued"           // Cause
	EventUndelivered        EventKind = "undelivered"        // Cause
	EventRunUndelivered     EventKind = "runUndelivered"     // Number, Node, Cause: of a job that runs again
	EventOutputKept         EventKind = "outputKept"         // Job, Node, Cause
	EventOutputStranded     EventKind = "outputStranded"     // Job, Node
	EventHeldForLosses      EventKind = "heldForLosses"      // Job, Count, Cause
	EventArrayHeldForLosses EventKind = "arrayHeldForLosses" // Job, Count, Cause
)

// After a restore or a repair.
const (
	EventRecalled      EventKind = "recalled" // Node
	EventArrayRecalled EventKind = "arrayRecalled"
	EventHeldByRepair  EventKind = "heldByRepair"
)

// On a node. The server adds Node.
const (
	EventScriptStarted       EventKind = "scriptStarted"       // the session's Number
	EventDelivered           EventKind = "delivered"           // the files, in Detail
	EventDeliveryFailed      EventKind = "deliveryFailed"      // Detail
	EventStagedFileKept      EventKind = "stagedFileKept"      // the first in Detail, and the Count of them
	EventUnlimitedEpilogues  EventKind = "unlimitedEpilogues"  // Detail
	EventAppendFailed        EventKind = "appendFailed"        // Detail
	EventRepinFailed         EventKind = "repinFailed"         // Detail
	EventCleanUpFailed       EventKind = "cleanUpFailed"       // Detail
	EventRecordFailed        EventKind = "recordFailed"        // Detail
	EventLeftoversUnfinished EventKind = "leftoversUnfinished" // Duration
	EventProcessesUnkillable EventKind = "processesUnkillable" // Count
	EventNodeWarning         EventKind = "nodeWarning"         // Detail: any other error that does not end the job
)

// textEvent is nil if there is no text.
func textEvent(text string) *Event {
	if text == "" {
		return nil
	}
	return &Event{Kind: EventText, Detail: text}
}
