package show

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// WaitReason is the Reason of a waiting job with these holds. It is always one word, since tools split lines at blanks.
func WaitReason(w api.Wait, holds job.Holds) string {
	switch holds &^= job.SlotLimitHold; {
	case holds == job.UserHold:
		return "JobHeldUser"
	case holds != 0:
		return "JobHeldAdmin"
	case w.Unmeetable:
		return "DependencyNeverSatisfied"
	}
	switch w.Rule {
	case job.RuleDependency:
		return "Dependency"
	case job.RuleStartTime:
		return "BeginTime"
	case job.RuleSlotLimit:
		return "JobArrayTaskLimit"
	case job.RuleQueueStopped, job.RuleRouting, job.RulePaused:
		return "PartitionDown"
	case job.RuleImpossible:
		return "BadConstraints"
	case job.RuleEligibleLimit, job.RuleHardLimit, job.RuleSoftLimit:
		return limitReason(w.Measure)
	case job.RuleBudget:
		return "AssocGrpBillingMinutes"
	case job.RuleFairshareCap:
		return "AssociationResourceLimit"
	case job.RuleNodesDown, job.RuleOutdatedMoms, job.RuleReboot, job.RuleReservation:
		return "ReqNodeNotAvail"
	case job.RuleOwnWindow:
		return "Reservation"
	case job.RuleGres:
		return "Licenses"
	case job.RuleBackfill, job.RuleBehind:
		return "Priority"
	case job.RuleBusy, job.RuleAsleep, job.RulePreempting, job.RuleNodeSet:
		if w.Behind {
			return "Priority"
		}
		return "Resources"
	}
	return NoReason
}

func limitReason(m job.Measure) string {
	switch m {
	case job.MeasureJobs:
		return "AssocMaxJobsLimit"
	case job.MeasureProcs:
		return "AssocGrpCpuLimit"
	case job.MeasureNodes:
		return "AssocGrpNodeLimit"
	case job.MeasureMem:
		return "AssocGrpMemLimit"
	case job.MeasureWalltime:
		return "AssocGrpWallLimit"
	case job.MeasureProcHours, job.MeasureCharge:
		return "AssocGrpCPURunMinutesLimit"
	}
	return "AssocGrpGRES"
}
