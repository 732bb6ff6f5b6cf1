package call

import (
	"errors"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// LoadFailure words any error of a command that only reads, with status 1. what is "jobs", "partitions" or the like.
func LoadFailure(c *cli.Call, what string, err error) error {
	refusal, isRefusal := errors.AsType[*api.Error](err)
	if !isRefusal {
		return Misuse(c, 1, err)
	}
	message := "slurm_load_" + what + " error: " + Words(refusal.Code)
	if refusal.Cause != "" && refusal.Code != api.UnknownJob {
		message += ": " + cli.Printable(refusal.Cause)
	}
	return &cli.Exit{Status: 1, Message: message}
}
