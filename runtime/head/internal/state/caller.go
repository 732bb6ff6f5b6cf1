package state

import (
	"slices"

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
}

// String is user@host.
func (c Caller) String() string { return c.Name + "@" + c.Host }

func (c Caller) requestKey() string { return c.Name + "/" + c.Request }

// Require refuses a caller below the role. what completes "only a manager may ...".
func (c Caller) Require(role Role, what string) error {
	if c.Role >= role {
		return nil
	}
	who := map[Role]string{Operator: "an operator or manager", Manager: "a manager", Root: "root on a server host"}[role]
	return refusal.Errorf(refusal.Unauthorized, "operation not permitted: only %s may %s", who, what)
}

// Controls reports whether the caller may change the job and see its environment and output.
func (c Caller) Controls(j *job.Job) bool { return c.Role >= Operator || c.Name == j.Owner }

// Sees reports whether the job is shown to the caller.
func (v *View) Sees(c Caller, j *job.Job) bool {
	return v.Settings.Spec.Server.QueryOtherJobs || c.Controls(j)
}

// Identify gives a user on a host a role. Root on a host can pose as anyone there,
// so rights count only from the hosts that the site trusts with them, and a mere
// compute node speaks only for users who have a job on it.
func (v *View) Identify(u account.User, host string) (Caller, error) {
	c := Caller{User: u, Host: host}
	server := v.Settings.Spec.Server
	onServer := host == v.Site.Host || slices.Contains(server.Hosts, host)
	switch trusted := onServer || v.Settings.managerHosts[host]; {
	case onServer && u.UID == 0 && !v.Site.Local:
		c.Role = Root
	case trusted && spec.ListsUser(server.Managers, u.Name, host):
		c.Role = Manager
	case trusted && spec.ListsUser(server.Operators, u.Name, host):
		c.Role = Operator
	case trusted:
	default:
		h := v.Host(host)
		if h == nil || !h.Submits && !server.AllowNodeSubmit && !slices.ContainsFunc(h.Tenants, func(t Tenant) bool { return t.Owner == u.Name }) {
			return c, refusal.Errorf(refusal.Unauthorized, "%s is no submit host, and %s has no job on it", host, u.Name)
		}
	}
	return c, nil
}

// controlled finds a job that the caller may change.
func (s *State) controlled(c Caller, id job.ID) (*job.Job, error) {
	j, err := s.Find(id)
	if err != nil {
		return nil, err
	}
	if !c.Controls(j) {
		return nil, refusal.Errorf(refusal.Unauthorized, "operation not permitted")
	}
	if j.Phase == job.Complete {
		return nil, s.wrongState(j)
	}
	if s.beingDeleted(id) {
		return nil, refusal.Errorf(refusal.Busy, "job %s is being deleted", id.On(s.Name()))
	}
	return j, nil
}

func (s *State) wrongState(j *job.Job) error {
	return refusal.Errorf(refusal.BadState, "invalid state for job - %s", map[job.State]string{
		job.StateQueued: "QUEUED", job.StateHeld: "HELD", job.StateWaiting: "WAITING", job.StateRunning: "RUNNING",
		job.StateSuspended: "SUSPENDED", job.StateExiting: "EXITING", job.StateComplete: "COMPLETE",
	}[j.State(s.now)])
}
