package state

import (
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/depend"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// WhyNotInLine is a reason that keeps a job from the scheduler, or has no rule.
func (v *View) WhyNotInLine(j *job.Job, now time.Time) job.Reason {
	var array *job.Array
	if _, isElement := j.ID.Index(); isElement || j.Array != nil {
		array = v.record(j.ID.Array()).Array
	}
	switch holds := j.Holds &^ job.SlotLimitHold; {
	case holds != 0:
		return job.Reason{Rule: job.RuleHeld, Detail: describeHolds(holds, j.Deferred), Until: j.Deferred}
	case j.Unmeetable != nil:
		d := j.Unmeetable
		return job.Reason{Rule: job.RuleDependency, Detail: fmt.Sprintf("its dependency on job %s (%s) can never be met; it waits until it is deleted", d.On, d.Type)}
	case len(j.DependLists) > 0:
		return job.Reason{Rule: job.RuleDependency, Detail: describeDependencies(v.Graph, j)}
	case j.Awaited == 1:
		return job.Reason{Rule: job.RuleDependency, Detail: "it waits for 1 more job to name it in a before dependency"}
	case j.Awaited > 0:
		return job.Reason{Rule: job.RuleDependency, Detail: fmt.Sprintf("it waits for %d more jobs to name it in a before dependency", j.Awaited)}
	case j.After.After(now):
		return job.Reason{Rule: job.RuleStartTime, Until: j.After.In(v.LastPass.Policy.Zone)}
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
	text := "it has a hold (" + strings.Join(holds.Names(), ", ") + ")"
	switch {
	case holds == job.UserHold:
		return text + ", which qrls lifts"
	case holds == job.DeferHold && !deferred.IsZero():
		return text + " until " + deferred.Format(time.ANSIC)
	}
	return text + ", which an operator lifts with releasehold"
}

// describeDependencies names the first few of a job's.
func describeDependencies(g depend.Graph, j *job.Job) string {
	const most = 4
	var named []string
	separator := ", "
	for e := range g.MembersOf(j.DependLists...) {
		if len(named) == most {
			named = append(named, fmt.Sprintf("%d more", g.Size(j.DependLists...)-most))
			break
		}
		named = append(named, fmt.Sprintf("%s (%s)", e.On, e.Type))
		if e.Any {
			separator = " or "
		}
	}
	return "it depends on job " + strings.Join(named, separator)
}
