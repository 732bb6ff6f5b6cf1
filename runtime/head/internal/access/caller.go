// Package access says who a caller is, and what each role may see and do.
package access

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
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

var roleNames = []string{User: "user", Operator: "operator", Manager: "manager", Root: "root"}

func (r Role) String() string { return roleNames[r] }

// WithArticle is the role's name in a sentence.
func (r Role) WithArticle() string {
	return []string{User: "a user", Operator: "an operator", Manager: "a manager", Root: "root"}[r]
}

// ParseRole reads what String wrote. Any other name is the least role.
func ParseRole(name string) Role { return Role(max(0, slices.Index(roleNames, name))) }

// Caller is who makes a request, as a kernel vouched for it, now or when their token or session was made.
type Caller struct {
	account.User
	Host    string
	Role    Role
	Request string // the idempotency key, if any
	// policy names the coordinators. It is nil where their rights do not count.
	policy *spec.Policy
	// Token is the token or session by which the request came. It is nil on a socket.
	Token *api.Token
	// coordinatedThen is the accounts that named the caller when Token was made.
	coordinatedThen []string
	// groupsNow is all of a token's user's groups. Groups lacks those joined since it was made.
	groupsNow []string
}

// Sighting is all the caller's groups, and the host that says so. Limits go by these, so an old token is no way out of a group.
func (c Caller) Sighting(serverHost string) (host string, groups []string) {
	if c.Remote() {
		return serverHost, c.groupsNow
	}
	return c.Host, c.GroupNames()
}

// Remote reports whether the request came by a token or session.
func (c Caller) Remote() bool { return c.Token != nil }

// ReadOnly reports whether the caller may change nothing.
func (c Caller) ReadOnly() bool { return c.Remote() && c.Token.ReadOnly }

// Via names the caller's token or session, if any.
func (c Caller) Via() string {
	if !c.Remote() {
		return ""
	}
	return string(c.Token.Kind) + " " + c.Token.ID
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
	if c.policy == nil || !c.policy.Coordinates(c.Name, account) {
		return false
	}
	if !c.Remote() {
		return true
	}
	for name := range c.policy.Lineage(account) {
		if slices.Contains(c.coordinatedThen, name) {
			return true
		}
	}
	return false
}

// Coordinated lists the highest accounts that the caller coordinates, in order.
func (c Caller) Coordinated() (accounts []string) {
	if c.policy == nil {
		return nil
	}
	for name, a := range c.policy.Accounts {
		if slices.Contains(a.Coordinators, c.Name) && !c.policy.Coordinates(c.Name, a.Parent) {
			accounts = append(accounts, name)
		}
	}
	slices.Sort(accounts)
	return accounts
}

// Through is the caller as a token or session stands for them. Its maker was in those groups, and coordinated those accounts.
func (c Caller) Through(token api.Token, groups, coordinated []string) Caller {
	c.Token = &token
	c.groupsNow = c.GroupNames()
	joinedSince := func(g account.Group) bool { return !slices.Contains(groups, g.Name) }
	c.Groups = slices.DeleteFunc(slices.Clone(c.Groups), joinedSince)
	c.coordinatedThen = coordinated
	return c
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
