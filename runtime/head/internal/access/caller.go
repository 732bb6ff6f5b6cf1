// Package access says who a caller is, and what each role may see and do.
package access

import (
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Role is what a caller may do. Each includes those before it.
type Role int

// The roles.
const (
	User     Role = iota // own jobs
	Operator             // all jobs, and nodes' marks
	Manager              // the configuration through qmgr, and submitting for others
	Root                 // the server's own user: revisions and certificates
)

// Caller is who makes a request, as a kernel vouched for it.
type Caller struct {
	account.User
	Host    string
	Role    Role
	Request string // the idempotency key, if any
	// policy names the coordinators. It is nil where their rights do not count.
	policy *spec.Policy
}

// String is user@host.
func (c Caller) String() string { return c.Name + "@" + c.Host }

// RequestKey tells the request from those of other users.
func (c Caller) RequestKey() string { return c.Name + "/" + c.Request }

// Require refuses a caller below the role. what completes "only a manager may ...".
func (c Caller) Require(role Role, what string) error {
	if c.Role >= role {
		return nil
	}
	who := map[Role]string{Operator: "an operator or manager", Manager: "a manager", Root: "root on a server host"}[role]
	return refusal.Errorf(refusal.Unauthorized, "operation not permitted: only %s may %s", who, what)
}

// Coordinates reports whether the caller is a coordinator of the account or of one above it.
func (c Caller) Coordinates(account string) bool {
	return c.policy != nil && c.policy.Coordinates(c.Name, account)
}

// WithoutCoordinating is the caller with no rights as a coordinator.
func (c Caller) WithoutCoordinating() Caller {
	c.policy = nil
	return c
}

// Oversees reports whether the caller may see, hold, signal and delete the job. A coordinator may, but does not control it.
func (c Caller) Oversees(j *job.Job) bool { return c.Controls(j) || c.Coordinates(j.Account) }

// Controls reports whether the caller may change the job and see its environment and output.
func (c Caller) Controls(j *job.Job) bool { return c.Role >= Operator || c.Name == j.Owner }
