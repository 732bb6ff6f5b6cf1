package job

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Rule is the kind of thing that keeps a job waiting.
type Rule string

// The rules, with the fields of Reason that each one sets.
const (
	RuleHeld          Rule = "held"          // Detail
	RuleDependency    Rule = "dependency"    // Detail
	RuleRouting       Rule = "routing"       // Detail
	RuleStartTime     Rule = "startTime"     // Until
	RuleSlotLimit     Rule = "slotLimit"     // Used, Limit
	RulePaused        Rule = "paused"        // Detail
	RuleQueueStopped  Rule = "queueStopped"  // Subject
	RuleImpossible    Rule = "impossible"    // Detail
	RuleEligibleLimit Rule = "eligibleLimit" // Subject, Measure, Asked, Used, Limit
	RuleHardLimit     Rule = "hardLimit"     // the same, and Planned
	RuleSoftLimit     Rule = "softLimit"     // the same
	RuleBudget        Rule = "budget"        // the same, and Until
	RuleFairshareCap  Rule = "fairshareCap"  // Subject, Used, Limit
	RuleNodesDown     Rule = "nodesDown"     // Nodes
	RuleOutdatedMoms  Rule = "outdatedMoms"  // Nodes
	RuleAsleep        Rule = "asleep"        // Nodes, Until
	RuleReboot        Rule = "reboot"        // the same
	RuleBusy          Rule = "busy"          // Measure, Asked, Free, Detail, Nodes, Spared
	RuleGres          Rule = "gres"          // Subject, Asked, Free, Limit, Spared
	RuleReservation   Rule = "reservation"   // Subject, Nodes, From, Until
	RuleOwnWindow     Rule = "ownWindow"     // Subject, From
	RuleBackfill      Rule = "backfill"      // Job, Nodes, From
	RuleBehind        Rule = "behind"        // Job
	RulePreempting    Rule = "preempting"    // Nodes, Until
	RuleNodeSet       Rule = "nodeSet"       // Subject, Nodes, From
	RuleStarting      Rule = "starting"
)

// Measure is what a limit counts.
type Measure string

// The measures. Memory is in bytes and walltime in seconds.
const (
	MeasureJobs      Measure = "jobs"
	MeasureProcs     Measure = "processors"
	MeasureNodes     Measure = "nodes"
	MeasureGPUs      Measure = "GPUs"
	MeasureMem       Measure = "memory"
	MeasureWalltime  Measure = "walltime"
	MeasureProcHours Measure = "processor-hours"
	// MeasureCharge is that of a budget where the site has prices.
	MeasureCharge Measure = "charged hours"
	// These two are of the resource that Reason.Resource names.
	MeasureUnits Measure = "units"
	MeasureBytes Measure = "bytes"
)

// Of is an amount of the measure in words, such as "1 job" or "16gb of memory".
func (m Measure) Of(amount float64) string {
	switch {
	case m == MeasureMem:
		return resource.Bytes(int64(amount)).String() + " of memory"
	case m == MeasureWalltime:
		return resource.Duration(amount).String() + " of walltime"
	case amount == 1:
		return "1 " + strings.TrimSuffix(string(m), "s")
	}
	digits := 2
	if amount > 0 && amount < 1 {
		digits = 4
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(amount, 'f', digits, 64), "0"), ".") + " " + string(m)
}

// Reason is why a job waits.
type Reason struct {
	Rule     Rule    `json:"rule"`
	Subject  string  `json:"subject,omitempty"` // such as "user alice", or a reservation's name
	Measure  Measure `json:"measure,omitempty"`
	Resource string  `json:"resource,omitempty"` // with MeasureUnits or MeasureBytes
	Asked    float64 `json:"asked,omitempty"`
	Used     float64 `json:"used,omitempty"`
	Planned  float64 `json:"planned,omitempty"` // by waiting jobs that hold a reservation
	Free     float64 `json:"free,omitempty"`
	Limit    float64 `json:"limit,omitempty"`
	Detail   string  `json:"detail,omitempty"`
	// Job is the one in the way. Nodes are the first few in the way, of NodeCount.
	Job       *ID       `json:"job,omitempty"`
	Nodes     []string  `json:"nodes,omitempty"`
	NodeCount int       `json:"nodeCount,omitempty"`
	From      time.Time `json:"from,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	Spared    *Spared   `json:"spared,omitempty"`
}

// Of is one of the reason's numbers in words, such as "2 GPUs" or "100gb of scratch".
func (r Reason) Of(amount float64) string {
	if r.Resource == "" {
		return r.Measure.Of(amount)
	}
	quantity := resource.Quantity{Value: int64(amount), IsSize: r.Measure == MeasureBytes}
	return resource.Amount{Name: r.Resource, Quantity: quantity}.String()
}

// Blocks reports whether the job is out of the running for free processors, whatever its priority.
func (r Reason) Blocks() bool {
	switch r.Rule {
	case RulePaused, RuleNodesDown, RuleOutdatedMoms, RuleAsleep, RuleReboot, RuleBusy, RuleGres, RuleReservation, RuleOwnWindow, RuleBackfill, RuleBehind, RulePreempting, RuleNodeSet, RuleStarting:
		return false
	}
	return true
}

// String is the reason in plain words.
func (r Reason) String() string {
	switch r.Rule {
	case RuleStartTime:
		return "it asked not to start before " + Moment(r.Until)
	case RuleSlotLimit:
		return fmt.Sprintf("its array has %g running, and a slot limit of %g", r.Used, r.Limit)
	case RuleQueueStopped:
		return r.Subject + " is stopped"
	case RuleImpossible:
		return "it cannot run as the cluster is now configured: " + r.Detail
	case RuleEligibleLimit:
		return fmt.Sprintf("%s has %s eligible to start, and a limit of %s; this job would add %s",
			r.Subject, r.Of(r.Used), r.Of(r.Limit), r.Of(r.Asked))
	case RuleHardLimit:
		return r.limit("limit")
	case RuleSoftLimit:
		return r.limit("soft limit") + ", so it starts only on processors that no other job can use"
	case RuleBudget:
		return fmt.Sprintf("%s has %s left of its budget of %s, and this job needs %s%s", r.Subject,
			r.Of(max(0, r.Limit-r.Used-r.Planned)), r.Of(r.Limit), r.Of(r.Asked), phrase("; the budget renews on ", r.Until))
	case RuleFairshareCap:
		return fmt.Sprintf("with this job %s would have %.1f%% of recent usage, over its cap of %g%%", r.Subject, r.Used, r.Limit)
	case RuleNodesDown:
		return "nodes that it needs are down or offline: " + r.nodes()
	case RuleOutdatedMoms:
		return "it uses options that the moms of an earlier release would ignore, and waits for torsion apply to upgrade " + r.nodes()
	case RuleAsleep:
		return "it needs nodes that were switched off to save power: " + r.nodes() + phrase("; they can be up by ", r.Until)
	case RuleReboot:
		return "it would overlap the reboot of " + r.nodes() + phrase(", which should be over by ", r.Until)
	case RuleBusy:
		return fmt.Sprintf("it needs %s and the nodes that suit it have %s free%s; busy: %s", r.Of(r.Asked), r.Of(r.Free), r.Detail, r.nodes()) + r.Spared.clause()
	case RuleGres:
		return fmt.Sprintf("it needs %g of %s, and %g of %g are free", r.Asked, r.Subject, r.Free, r.Limit) + r.Spared.clause()
	case RuleReservation:
		return fmt.Sprintf("it would overlap reservation %s on %s%s%s", r.Subject, r.nodes(), phrase(" from ", r.From), phrase(" until ", r.Until))
	case RuleOwnWindow:
		return "it asked to run in reservation " + r.Subject + ", which cannot hold it now" + phrase(" and next opens on ", r.From)
	case RuleBackfill:
		return fmt.Sprintf("starting it now would delay job %s, which is ahead of it and has reserved %s%s", r.Job, r.nodes(), phrase(" from ", r.From))
	case RuleBehind:
		return fmt.Sprintf("job %s is ahead of it, and the fcfs policy starts jobs strictly in order", r.Job)
	case RulePreempting:
		return "jobs on " + r.nodes() + " are stopping to make room for it" + phrase("; their grace time ends on ", r.Until)
	case RuleNodeSet:
		return r.nodeSet()
	case RuleStarting:
		return "it is about to start"
	}
	return r.Detail
}

func (r Reason) limit(kind string) string {
	planned := ""
	if r.Planned > 0 {
		planned = " and " + r.Of(r.Planned) + " reserved"
	}
	return fmt.Sprintf("%s has %s running%s, and a %s of %s; this job would add %s",
		r.Subject, r.Of(r.Used), planned, kind, r.Of(r.Limit), r.Of(r.Asked))
}

func (r Reason) nodeSet() string {
	text := "enough is free, but it waits for room within one node set (" + r.Subject + ")"
	if r.From.IsZero() {
		return text
	}
	return text + ", expected on " + r.nodes() + " from " + Moment(r.From)
}

func (r Reason) nodes() string {
	text := strings.Join(r.Nodes, ", ")
	if more := r.NodeCount - len(r.Nodes); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Moment words a time for a reason. It names a zone that is not this host's, as scheduler.timezone may be.
func Moment(t time.Time) string {
	_, own := t.Zone()
	_, local := t.Local().Zone()
	if own != local {
		return t.Format("Mon Jan 2 15:04:05 MST 2006")
	}
	return t.Format("Mon Jan 2 15:04:05 2006")
}

func phrase(lead string, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return lead + Moment(t)
}
