package runfolder

import (
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
)

// Attach is a call of qattach, with the job's environment on this node.
type Attach struct {
	api.Attachment
	Environment jobenv.Variables `json:"environment"`
}

// Login asks whether the job would take in a login of its owner. With a PID, which is sshd's, it does so.
type Login struct {
	PID int `json:"pid,omitempty"`
}

// LoginAnswer answers a Login.
type LoginAnswer struct {
	// Refusal completes "job 7 ...". It is empty for a login that is let in.
	Refusal string `json:"refusal,omitempty"`
}

// Joinable reports whether the folder's supervisor knows Attach and Login. Those of the first release would never answer.
func (f Folder) Joinable() bool {
	o, err := f.Order()
	return err == nil && o.Joinable
}
