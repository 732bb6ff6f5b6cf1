package job

import (
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// freeOverrun is how long it may take to end a job at its walltime.
const freeOverrun = 60

// ChargedTime is how much of a run is paid for. A walltime of 0 is none.
// The time that it takes to end the run is free, so that the run costs no more than it reserved,
// but not if the job draws that out with a long kill delay.
func ChargedTime(worked, walltime resource.Duration) resource.Duration {
	if walltime > 0 && worked > walltime && worked <= walltime+freeOverrun {
		return walltime
	}
	return worked
}

// Chargeable reports whether the script had its chance to run.
func (a *Attempt) Chargeable() bool {
	return a.Result == nil || a.Result.Cause != NodeFault && a.Result.Cause != Postponed && a.Result.Cause != Rejected
}

// HourlyCharge is what an hour of the attempt costs, by the prices at its start.
func (a *Attempt) HourlyCharge() float64 {
	if a.Rate == nil {
		return float64(a.Procs())
	}
	return *a.Rate
}

// RunCharge is what the job's attempt has cost as of its node's last report, in the hours of a budget.
func (j *Job) RunCharge() float64 {
	a := j.Attempt
	if a == nil || !a.Chargeable() {
		return 0
	}
	paid := ChargedTime(resource.Seconds(a.Usage().Wall), max(j.Resources.Walltime, a.Granted))
	return a.HourlyCharge() * paid.Std().Hours()
}

// Charge is what all of the job's attempts have cost, in the hours of a budget.
func (j *Job) Charge() float64 {
	switch {
	case j.Attempt == nil:
		return 0
	case j.Phase == Active || j.Attempt.Charged == 0: // the first release kept no sum
		return j.Attempt.Charged + j.RunCharge()
	}
	return j.Attempt.Charged
}
