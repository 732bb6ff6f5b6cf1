package identity

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Unseal reports whether a server of this store gave this attempt out.
func (id Identity) Unseal(j *job.Job) bool {
	if j == nil || j.Attempt == nil || !hmac.Equal(j.Seal, id.Seal(j)) {
		return false
	}
	j.Seal = nil
	return true
}

// Seal goes on the copy of a job that a node keeps. A restored server believes what nodes
// recall, and the seal is what stops one from making up a job of another user.
// It covers chosen fields, since a mom of an older release drops those that it does not know.
func (id Identity) Seal(j *job.Job) []byte {
	mac := hmac.New(sha256.New, []byte(id.Authority.Key))
	fmt.Fprintf(mac, "1 %s %d %q %q %q %s", j.ID, j.Attempt.Number, j.Owner, j.Group, j.SubmitHost, j.Attempt.ExecHost())
	return mac.Sum(nil)[:16]
}
