package node

import (
	"github.com/torsion-hpc/torsion/runtime/node/internal/login"
	"github.com/torsion-hpc/torsion/runtime/node/internal/mom"
)

// AdmitLogin returns nil if the user has a running job in the mom's state folder, and otherwise why they may not log in.
// If sshd is not 0, that process becomes part of the job.
func AdmitLogin(state, user string, sshd int) error {
	return login.Admit(mom.RunsIn(state), user, sshd)
}
