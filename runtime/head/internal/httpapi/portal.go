package httpapi

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// loginPath stands for the PATH of a submitter who has no shell on the cluster.
const loginPath = "/usr/local/bin:/usr/bin:/bin"

// completeRemote gives a submission by token what qsub takes from the shell, as if it had run in the owner's home folder.
func completeRemote(sub *api.Submission, owner account.User, config *spec.Spec) error {
	if sub.Interactive {
		return api.Errorf(api.InvalidRequest, "an interactive job needs a terminal on a submit host, so no token can submit one")
	}
	// The server cannot run the filter: it is a program of the submit hosts, and runs as the user.
	if config.Server.SubmitFilter != "" && !sub.Filtered {
		return api.Errorf(api.FilterFirst, `this site has a submit filter, which GET /v1/identity names: pass the script through it, and submit the result with "filtered": true`)
	}
	sub.WorkDir = cmp.Or(sub.WorkDir, owner.Home)
	if sub.Dialect == job.Slurm {
		return nil
	}
	for _, v := range [][2]string{{"HOME", owner.Home}, {"LOGNAME", owner.Name}, {"PATH", loginPath}, {"SHELL", owner.Shell}} {
		assignment := []byte("PBS_O_" + v[0] + "=")
		given := slices.ContainsFunc(sub.Variables, func(entry []byte) bool { return bytes.HasPrefix(entry, assignment) })
		if !given && v[1] != "" {
			sub.Variables = append(sub.Variables, append(assignment, v[1]...))
		}
	}
	return nil
}
