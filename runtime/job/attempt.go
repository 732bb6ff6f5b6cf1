package job

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Attempt is one run of a job. It starts at most once; a rerun is a new attempt.
type Attempt struct {
	Number  int       `json:"number"` // from 1: start_count
	Started time.Time `json:"started"`
	// Unbegun counts the earlier attempts whose script never ran.
	Unbegun int `json:"unbegun,omitempty"`
	// Parts has one entry for each node. The script runs on the first.
	Parts   []Part `json:"parts"`
	Session int    `json:"session,omitempty"`
	// Layout is set if the job asked for tasks. TaskLayout reads it.
	Layout Layout `json:"layout,omitempty"`
	// Steps is as the first node last reported it. A step causes no commit of its own.
	Steps Steps `json:"steps,omitempty"`
	// Recording is the use over time of this attempt and those before it.
	Recording *Recording `json:"recording,omitempty"`
	// Launched is whether the first node has been told to run the script, which waits for the others.
	Launched bool `json:"launched,omitempty"`

	// Suspended is since when the attempt is suspended, and Paused its earlier suspensions.
	Suspended time.Time     `json:"suspended,omitzero"`
	Paused    time.Duration `json:"paused,omitempty"`

	// Reminded is the last percentage of its walltime that its owner has had mail about.
	Reminded int `json:"reminded,omitempty"`

	// Rate is set if the site had prices at the start. HourlyCharge reads it.
	Rate *float64 `json:"rate,omitempty"`
	// Granted is the longest walltime that the attempt has had, if that was lowered.
	Granted resource.Duration `json:"granted,omitempty"`
	// Charged is what the job's closed attempts have cost. Job.Charge reads it.
	Charged float64 `json:"charged,omitempty"`

	// Stop is set once the server wants the attempt ended.
	Stop *Stop `json:"stop,omitempty"`
	// Result is set once the script has ended, or will never run.
	Result *Result `json:"result,omitempty"`
	// GivenUp is why the server stopped waiting for the output of a script that had ended.
	GivenUp *Event `json:"givenUp,omitempty"`
	// Undelivered is the first node's account of the output that it could not deliver, and keeps.
	// For readers it tells of GivenUp too.
	Undelivered string `json:"undelivered,omitempty"`
	// Stranded is set if the first node was given up as silent, with whatever the script had written.
	Stranded bool `json:"stranded,omitempty"`
}

// Share is what an attempt holds on one node.
type Share struct {
	Node  string    `json:"node"`
	Slots idset.Set `json:"slots"`
	GPUs  idset.Set `json:"gpus,omitzero"`
	Mem   int64     `json:"mem,omitempty"` // bytes; 0 when the job asked for none
	// Resources are the site's own.
	Resources resource.Amounts `json:"resources,omitzero"`
}

// Amounts is all that the share has besides processors and memory.
func (s *Share) Amounts() resource.Amounts {
	return s.Resources.Plus(resource.Of(resource.GPUs, resource.Count(s.GPUs.Len())))
}

// Part is an attempt's share of one node, and how far it has come there.
type Part struct {
	Share
	// Spool identifies the node's disk at the start. If it changes, the claim
	// that stops a second start is gone, and the attempt is lost.
	Spool string `json:"spool,omitempty"`
	Stage Stage  `json:"stage,omitempty"`
	Usage Usage  `json:"usage,omitzero"`
}

// Stage is the progress of one part. It only rises.
type Stage int

// The stages.
const (
	Assigned Stage = iota // committed; the node may not have heard
	Claimed               // the node is preparing it: stage-in, prologue
	Running
	Exited   // its processes are gone and its slots free; output may await delivery
	Finished // nothing more is expected of the node
)

// Usage is what an attempt has consumed. Memory is the peak, in bytes.
type Usage struct {
	CPU  time.Duration `json:"cpu,omitempty"`
	Wall time.Duration `json:"wall,omitempty"` // without suspensions
	Mem  int64         `json:"mem,omitempty"`
	VMem int64         `json:"vmem,omitempty"`
	GPU  GPUUsage      `json:"gpu,omitzero"`
}

// Stop is the server's decision to end an attempt.
type Stop struct {
	Requeue bool              `json:"requeue,omitempty"`
	Why     *Event            `json:"why,omitempty"`
	Reason  string            `json:"reason"`          // for readers: Why in words
	Grace   resource.Duration `json:"grace,omitempty"` // between TERM and KILL
	// Signal, by its number on Linux, is sent instead of TERM.
	Signal int `json:"signal,omitempty"`
	// Deadline is the end of the grace time that a preempted job's QOS gives it.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Result is how an attempt, or one part of it, ended.
type Result struct {
	Cause  Cause `json:"cause"`
	Exit   Exit  `json:"exit,omitzero"`
	Status int   `json:"status"` // for readers: exit_status
	// Why is set if it was the server that found the attempt to have ended.
	Why *Event `json:"why,omitempty"`
	// Message is the node's account, as the job's stderr has it. For readers it tells of Why too.
	Message string    `json:"message,omitempty"`
	Time    time.Time `json:"time"`
	// Unhealthy marks a NodeFault for which the mom keeps the node out, as for a health check, and will let it back in.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// Lacks marks a Rejected or Postponed that holds only once other nodes have said the same.
	Lacks Lack `json:"lacks,omitempty"`
}

// Cause decides what becomes of the job.
type Cause string

// The causes.
const (
	ScriptEnded Cause = "ended"     // by itself, with any status
	Stopped     Cause = "stopped"   // on the server's order
	OverLimit   Cause = "limit"     // walltime, mem, vmem, cput or file
	Rejected    Cause = "rejected"  // cannot start, through no fault of the node: the job ends
	Postponed   Cause = "postponed" // cannot start yet (stage-in): the job waits and tries again
	NodeFault   Cause = "node"      // the script never ran: the job is requeued, and it counts against the node
	Lost        Cause = "lost"      // may have run, with no exit record: requeued if rerunnable, else failed
)

// Reason is the server's or the node's account of the end, or nil if there is none.
func (r *Result) Reason() *Event { return cmp.Or(r.Why, textEvent(r.Message)) }

// WhyUndelivered is nil unless output is known not to have arrived.
func (a *Attempt) WhyUndelivered() *Event { return cmp.Or(a.GivenUp, textEvent(a.Undelivered)) }

// Usage sums the parts. Walltime is the first node's.
func (a *Attempt) Usage() Usage {
	sum := Usage{Wall: a.Parts[0].Usage.Wall}
	for _, p := range a.Parts {
		sum.CPU += p.Usage.CPU
		sum.Mem += p.Usage.Mem
		sum.VMem += p.Usage.VMem
		sum.GPU = sum.GPU.Plus(p.Usage.GPU)
	}
	return sum
}

// EarlierRuns counts the earlier attempts whose script began, or may have.
func (a *Attempt) EarlierRuns() int { return a.Number - 1 - a.Unbegun }

// Runs is EarlierRuns with this attempt, unless it has ended before its script began.
func (a *Attempt) Runs() int {
	if a.Result != nil && (a.Result.Cause == NodeFault || a.Result.Cause == Postponed) {
		return a.EarlierRuns()
	}
	return a.EarlierRuns() + 1
}

// Elapsed is the walltime used by now, which stands still during a suspension.
func (a *Attempt) Elapsed(now time.Time) time.Duration {
	if a.Result != nil {
		return a.Parts[0].Usage.Wall
	}
	if !a.Suspended.IsZero() {
		now = a.Suspended
	}
	// What the node has measured still holds after the clock is stepped back.
	return max(a.Parts[0].Usage.Wall, now.Sub(a.Started)-a.Paused)
}

// Alive reports whether the attempt may still have processes on some node.
func (a *Attempt) Alive() bool {
	return slices.ContainsFunc(a.Parts, func(p Part) bool { return p.Stage < Exited })
}

// Procs is the number of slots over all nodes.
func (a *Attempt) Procs() int {
	n := 0
	for _, p := range a.Parts {
		n += p.Slots.Len()
	}
	return n
}

// ExecHost is the allocation as exec_host shows it, "n2/0-1+n3/0-1".
func (a *Attempt) ExecHost() string {
	hosts := make([]string, len(a.Parts))
	for i, p := range a.Parts {
		hosts[i] = p.Node + "/" + p.Slots.String()
	}
	return strings.Join(hosts, "+")
}

// ExecResources is what the attempt holds of the site's own resources, "n2:fpga=1:scratch=10gb+n3:fpga=1".
func (a *Attempt) ExecResources() string {
	var hosts []string
	for _, p := range a.Parts {
		if !p.Resources.IsZero() {
			hosts = append(hosts, p.Node+":"+p.Resources.String())
		}
	}
	return strings.Join(hosts, "+")
}
