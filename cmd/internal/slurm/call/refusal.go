package call

import (
	"cmp"
	"errors"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Refused words a failure as Slurm does: the cause, and then the lead, such as "Batch job
// submission failed", with Slurm's words for that kind of refusal. It passes on nil and an Exit.
func Refused(c *cli.Call, lead string, err error) error {
	if _, isExit := errors.AsType[*cli.Exit](err); isExit || err == nil {
		return err
	}
	refusal, isRefusal := errors.AsType[*api.Error](err)
	if !isRefusal {
		return Errorf(c, 1, "%s: %v", lead, err)
	}
	return Errorf(c, 1, "%s\n%s: %s", refusal.Cause, lead, cmp.Or(aspectWords[refusal.About], Words(refusal.Code)))
}

const violatesPolicy = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

var aspectWords = map[job.Aspect]string{
	job.AboutWalltime:    "Requested time limit is invalid (missing or exceeds some limit)",
	job.AboutAccount:     "Invalid account or account/partition combination specified",
	job.AboutQOS:         "Invalid qos specification",
	job.AboutReservation: "Requested reservation is invalid",
	job.AboutProperty:    "Invalid feature specification",
	job.AboutHost:        "Invalid node name specified",
	job.AboutResource:    "Invalid generic resource (gres) specification",
	job.AboutLicence:     "Invalid license specification",
	job.AboutNodeCount:   "Node count specification invalid",
	job.AboutProcCount:   "More processors requested than permitted",
	job.AboutLimit:       violatesPolicy,
}

// Words are Slurm's for a kind of refusal.
func Words(code api.Code) string {
	switch code {
	case api.Unreachable:
		return "Unable to contact slurm controller (connect failure)"
	case api.UnknownJob:
		return "Invalid job id specified"
	case api.UnknownQueue:
		return "Invalid partition name specified"
	case api.NoDefaultQueue:
		return "No partition specified or system default partition"
	case api.QueueDisabled:
		return "Required partition not available (inactive or drain)"
	case api.Unauthorized, api.QueueDenied:
		return "Access/permission denied"
	case api.BadUser:
		return "Invalid user id"
	case api.BadGroup:
		return "Invalid group id"
	case api.ExceedsLimits, api.NoRoute, api.UnknownNode:
		return "Requested node configuration is not available"
	case api.QueueFull, api.UserQueueFull:
		return violatesPolicy
	case api.BadDependency:
		return "Job dependency problem"
	case api.BadArray:
		return "Invalid job array specification"
	}
	return code.String()
}
