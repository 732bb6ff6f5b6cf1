package link

import (
	"encoding/json"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// A part of an attempt goes through this exchange:
//
//	Start    ->  the node claims it on disk and runs it
//	         <-  Progress: Claimed (optional), Running, then Exited with the Result
//	Deliver  ->  only if Progress.HasFiles; so a stale copy can overwrite nothing
//	         <-  Progress: Finished
//	Forget   ->  the server has committed the end; the run folder may go
//
// The first node gets its Start only once all the others are Running; they hold
// their share until Amend.Stop. Every order may be repeated, and any may be lost
// with its connection: after a Hello the server sends whatever is still due.

// Key names an attempt.
type Key struct {
	Job     job.ID `json:"job"`
	Attempt int    `json:"attempt"`
}

// Order is a line from the server. One field is set; a mom skips one it does not know.
type Order struct {
	Config  *Config  `json:"config,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Amend   *Amend   `json:"amend,omitempty"`
	Signal  *Signal  `json:"signal,omitempty"`
	Message *Message `json:"message,omitempty"`
	Deliver *Deliver `json:"deliver,omitempty"`
	// SignalSome is for a job's script, its tasks or one step.
	SignalSome *AimedSignal `json:"signalSome,omitempty"`
	// Forget removes the attempt, killing at once whatever still runs and
	// delivering nothing. Output that never arrived is kept for qcat.
	Forget *Key `json:"forget,omitempty"`
	// Keep comes with the Forget of an attempt's first node. It is the job as the attempt left
	// it, which the mom keeps for Config.KeepOutput, in case the server is restored from a backup.
	Keep *job.Job `json:"keep,omitempty"`
	// Credentials renews the mom's certificate.
	Credentials *api.Credentials `json:"credentials,omitempty"`
	// Open asks the mom to dial back for a stream.
	Open *Open `json:"open,omitempty"`
	// LookUp asks whether the node knows an owner. Only a no is answered, in Report.UnknownOwners.
	LookUp *Owner `json:"lookUp,omitempty"`
	// Reboot is for a node that has no jobs.
	Reboot *Reboot `json:"reboot,omitempty"`
	// Beat answers each of the mom's, so that the mom notices a silent link. It renews the Lease.
	Beat bool `json:"beat,omitempty"`
}

// Config is a mom's share of the configuration. It is the first order of a
// session, and comes again with each change.
type Config struct {
	Revision int64        `json:"revision"`
	Server   string       `json:"server"`
	Node     *spec.Node   `json:"node,omitempty"` // nil on a host that only submits
	Usecp    []spec.Usecp `json:"usecp,omitempty"`
	Mom      spec.Mom     `json:"mom,omitzero"`
	// AutoGPUs is apart from Node, where a mom of the first release reads only a number.
	AutoGPUs bool `json:"autoGPUs,omitempty"`
	// BeatEvery is the time between heartbeats. Either side hangs up after Silence without a line.
	BeatEvery time.Duration `json:"beatEvery"`
	Silence   time.Duration `json:"silence"`
	// KeepOutput is how long undelivered output stays on the node.
	KeepOutput time.Duration `json:"keepOutput"`
	// Memo is the node's marks and reservations. The mom keeps it unread, for Hello.
	Memo json.RawMessage `json:"memo,omitempty"`
}

// Start runs this node's part, Job.Attempt.Parts[Rank]. The job's KillDelay is the one in force.
type Start struct {
	Job     *job.Job    `json:"job"`
	Rank    int         `json:"rank"`
	Payload job.Payload `json:"payload"`
	// Age is how long the job had existed when this was sent, by the server's clock.
	Age time.Duration `json:"age,omitempty"`
	// Sent is no later than when Age was taken, by the node's own clock. It bounds the time that this was on its way.
	Sent Uptime `json:"sent,omitempty"`
	// TmpDirsDiffer says that the attempt's nodes do not all have the same tmpDir.
	TmpDirsDiffer bool `json:"tmpDirsDiffer,omitempty"`
	// FirstNodeOnly is the first node's mom.environment where this node's differs. Tasks do not inherit it.
	FirstNodeOnly map[string]string `json:"firstNodeOnly,omitempty"`
}

// Amend is the whole of what may change while a part runs.
type Amend struct {
	Key
	Walltime  time.Duration `json:"walltime,omitempty"` // 0: no limit
	Suspended bool          `json:"suspended,omitempty"`
	Share     job.Share     `json:"share"` // a resumed job may have other slots
	// Stop ends the part. One that has not begun to run never does.
	Stop *job.Stop `json:"stop,omitempty"`
}

// Signal sends a signal, by its number on Linux, to the part's processes.
type Signal struct {
	Key
	Number int `json:"number"`
	// Warning says that it is the job's own warning, which goes only to the recipients that the job has named.
	Warning bool `json:"warning,omitempty"`
}

// Message adds a line to the output of the attempt's first part.
type Message struct {
	Key
	api.Message
}

// Deliver lets the first node deliver the output and stage files out. The paths
// are the job's current ones, which qalter may have changed.
type Deliver struct {
	Key
	Stdout job.Path `json:"stdout"`
	Stderr job.Path `json:"stderr"`
	// Append adds to the output of an earlier attempt instead of replacing the files.
	Append bool `json:"append,omitempty"`
	// Requeued says that the job will run again, so nothing is staged out.
	Requeued bool `json:"requeued,omitempty"`
}

// Recalled is a job of this store as a node knows it: one that it was told to
// Keep and whose Modified is not before Welcome.RecallSince, or one that it has
// a run folder for, as the Start had it and with its payload.
type Recalled struct {
	Job     *job.Job     `json:"job"`
	Payload *job.Payload `json:"payload,omitempty"`
}

// Report is a line from a mom. The first has Hello, but for any that have Recalled.
type Report struct {
	Recalled *Recalled  `json:"recalled,omitempty"`
	Hello    *Hello     `json:"hello,omitempty"`
	Progress []Progress `json:"progress,omitempty"`
	// UnknownOwners answers Order.LookUp.
	UnknownOwners []Owner `json:"unknownOwners,omitempty"`
	// Rebooting answers Order.Reboot.
	Rebooting *RebootOutcome `json:"rebooting,omitempty"`
	// Beat is sent every Config.BeatEvery, and at once when anything in it but Load changes.
	Beat *Beat `json:"beat,omitempty"`
	// Clock comes with Hello and Beat. It is the node's, just before the line was sent.
	Clock Uptime `json:"clock,omitempty"`
}

// Hello says all that the node knows, so that the server can settle the difference.
type Hello struct {
	// Spool is a random name made once with the mom's state folder.
	Spool string    `json:"spool"`
	Facts api.Facts `json:"facts"`
	// Attempts is every attempt of this store that the mom has accepted and not yet
	// forgotten. One that is missing is taken never to have started, and is sent again.
	Attempts []Progress `json:"attempts,omitempty"`
	// Memo is that of the last Config, for a server that was restored from a backup.
	Memo json.RawMessage `json:"memo,omitempty"`
	// UsedNumber is about the highest job number that another store has given out, if the node knows of any.
	UsedNumber *int64 `json:"usedNumber,omitempty"`
}

// Beat is a sign of life. A node gets jobs only after its first, which follows the first health checks.
type Beat struct {
	Revision int64    `json:"revision"`
	Load     api.Load `json:"load"`
	// Unhealthy is why the node is unfit, such as a health check that fails, or empty.
	Unhealthy string   `json:"unhealthy,omitempty"`
	Stranded  Stranded `json:"stranded,omitzero"`
	// GPUs is sent in a session's first beat after they are found, and when they change.
	GPUs *GPUs `json:"gpus,omitempty"`
}

// Stranded is the memory in tmpfs files and shared memory that jobs have made, and that no running job's limit covers.
type Stranded struct {
	Bytes int64 `json:"bytes"`
	// Of is what the node's jobs could have between them without it.
	Of int64 `json:"of"`
}

// GPUs is all that a node has, declared or not.
type GPUs struct {
	Found []api.GPU `json:"found"`
}

// Progress is the whole state of one part. Stages may be skipped; Running is repeated with fresh usage.
type Progress struct {
	Key
	Stage   job.Stage `json:"stage"`
	Session int       `json:"session,omitempty"`
	Usage   job.Usage `json:"usage,omitzero"`
	// Result is set from Exited on.
	Result *job.Result `json:"result,omitempty"`
	// HasFiles, at Exited, says that there is something to deliver or stage out.
	HasFiles bool `json:"hasFiles,omitempty"`
	// Undelivered, at Finished, says what did not arrive and why.
	Undelivered string `json:"undelivered,omitempty"`
	// Steps comes from the first node.
	Steps job.Steps `json:"steps,omitempty"`
	// Reading goes from a supervisor to its mom, once.
	Reading *Reading `json:"reading,omitempty"`
	// Series is the part's use over time so far, as package series encodes it. Only some reports have it.
	Series []byte `json:"series,omitempty"`
	// Events are the node's lines for tracejob. Each is recorded once, however often it is sent.
	Events []job.Event `json:"events,omitempty"`
}
