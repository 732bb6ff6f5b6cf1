package state

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// PolicyView is what readers know of scheduling: the inputs of the last pass.
// They work out reasons and reservations from it themselves, so the writer pays for none.
type PolicyView struct{ *outlook }

type outlook struct {
	policy *sched.Policy
	at     sched.Time

	// mu guards the rest: a plan caches its reasons, and cloning a cluster writes to it.
	mu       sync.Mutex
	snapshot sched.Snapshot
	plan     *sched.Plan
}

func (s *State) publishPolicy() {
	p := &s.policy
	snapshot := p.Snapshot
	snapshot.Cluster = p.Cluster.Clone()
	if s.Policy.outlook == nil || len(p.charged) > 0 {
		snapshot.Usage.Ledger = maps.Clone(p.Usage.Ledger)
	} else {
		snapshot.Usage.Ledger = s.Policy.snapshot.Usage.Ledger
	}
	for _, subject := range p.charged {
		s.storeUsage(subject)
	}
	p.charged = nil
	s.Policy = PolicyView{&outlook{policy: p.Policy, at: sched.At(s.now), snapshot: snapshot}}
}

// read gives the forecast to one reader at a time.
func (o *outlook) read(use func(*sched.Plan)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.plan == nil {
		o.plan = sched.Forecast(o.at, o.snapshot, o.policy)
	}
	use(o.plan)
}

// own is a snapshot that a reader may take its time over, and change.
func (o *outlook) own() sched.Snapshot {
	o.mu.Lock()
	defer o.mu.Unlock()
	snapshot := o.snapshot
	snapshot.Cluster = snapshot.Cluster.Clone()
	return snapshot
}

// WhyWaiting is the short reason that a waiting job shows as its comment, or "" to leave the record's own.
func (v *View) WhyWaiting(j *job.Job, now time.Time) string {
	if j.Phase != job.Waiting || j.Array != nil && j.Array.Pending.IsZero() {
		return ""
	}
	why := "Not Running: " + v.why(j, v.entry(j), now).String()
	if (j.Attempt != nil || j.HeldForLosses) && j.Comment != "" {
		why += " (" + j.Comment + ")"
	}
	return why
}

// entry is a waiting job as the scheduler has it. An element without a record is there as its array.
func (v *View) entry(j *job.Job) *sched.Job {
	entry := entryOf(v.Policy.policy, j, 1)
	if _, isElement := j.ID.Index(); isElement && v.record(j.ID) == nil {
		entry.ID = j.ID.Array()
	}
	return entry
}

func (v *View) why(j *job.Job, entry *sched.Job, now time.Time) job.Reason {
	why := v.whyNotInLine(j, now)
	if why.Rule == "" {
		v.Policy.read(func(plan *sched.Plan) { why = plan.Why(entry) })
	}
	return why
}

// whyNotInLine is a reason that keeps a job from the scheduler, or has no rule.
func (v *View) whyNotInLine(j *job.Job, now time.Time) job.Reason {
	var array *job.Array
	if _, isElement := j.ID.Index(); isElement || j.Array != nil {
		array = v.record(j.ID.Array()).Array
	}
	switch holds := j.Holds &^ job.SlotLimitHold; {
	case holds != 0:
		return job.Reason{Rule: job.RuleHeld, Detail: describeHolds(holds, j.Deferred), Until: j.Deferred}
	case len(j.DependLists) > 0:
		return job.Reason{Rule: job.RuleDependency, Detail: v.describeDependencies(j)}
	case j.Awaited > 0:
		return job.Reason{Rule: job.RuleDependency, Detail: fmt.Sprintf("it waits for %d more jobs to name it in a before dependency", j.Awaited)}
	case j.After.After(now):
		return job.Reason{Rule: job.RuleStartTime, Until: j.After.In(v.Policy.policy.Zone)}
	case j.Groups != nil:
		return job.Reason{Rule: job.RuleRouting, Detail: "it waits in routing queue " + j.Queue + ", which is stopped or has no destination with room"}
	case j.Array != nil && array.Unheld().IsZero():
		return job.Reason{Rule: job.RuleHeld, Detail: "all its waiting elements are held"}
	case array != nil && array.SlotLimit != nil && (array.Room() == 0 || j.Holds != 0):
		return job.Reason{Rule: job.RuleSlotLimit, Used: float64(array.Running), Limit: float64(*array.SlotLimit)}
	}
	return job.Reason{}
}

func describeHolds(holds job.Holds, deferred time.Time) string {
	text := "it has a hold (" + strings.Join(holdNames(holds), ", ") + ")"
	switch {
	case holds == job.UserHold:
		return text + ", which qrls lifts"
	case holds == job.DeferHold && !deferred.IsZero():
		return text + " until " + deferred.Format(time.ANSIC)
	}
	return text + ", which an operator lifts with releasehold"
}

func holdNames(holds job.Holds) (names []string) {
	for i, name := range []string{"system", "other", "user", "batch", "defer"} {
		if holds&(job.SystemHold<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
