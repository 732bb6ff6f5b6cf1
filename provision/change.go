package provision

import (
	"fmt"
	"slices"
	"strings"
)

// Action is a kind of step.
type Action string

// The actions, in the order in which they are taken.
const (
	Install  Action = "install"
	Link     Action = "link"
	Write    Action = "write"
	Restrict Action = "restrict"
	Enable   Action = "enable"
	Enrol    Action = "enrol"
	Start    Action = "start"
	Restart  Action = "restart"
	// Rejoin waits for a mom that runs but is not connected, and restarts it if it stays away.
	Rejoin Action = "rejoin"
	// Join, Promote and Expel change the members of the heads' store, and Move takes the state there or back.
	Join      Action = "join"
	Promote   Action = "promote"
	Expel     Action = "expel"
	Move      Action = "move"
	Copy      Action = "copy"
	Wake      Action = "wake"
	Drain     Action = "drain"
	Uninstall Action = "uninstall"
)

// Step is one difference between a host and its role.
type Step struct {
	Action Action `json:"action"`
	Object string `json:"object,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func (s Step) String() string {
	text := strings.TrimSpace(string(s.Action) + " " + s.Object)
	if s.Reason != "" {
		text += " (" + s.Reason + ")"
	}
	return text
}

// Change is what one daemon of a host needs, with its program and units.
type Change struct {
	Steps []Step
	// Upgrade is whether a running daemon gets another release.
	Upgrade bool

	daemon  Unit
	role    Role
	release *Release
	before  *State
}

// Standing is what the server knows of a host.
type Standing struct {
	Key       string
	Connected bool
}

// ServerChange is what the server's daemon needs. Heard is whether any server answers.
func ServerChange(s *State, role Role, r *Release, heard bool) *Change {
	c := &Change{daemon: Server, role: role, release: r, before: s}
	c.compareProgram(Admin)
	// A standby that runs marks its folder only once there is a leader.
	if !s.HasStore && (role.embedded() || !s.Running(Server)) {
		c.add(Write, configDir, "")
	}
	if slices.ContainsFunc(role.Etcd.secrets(), func(f secret) bool { return s.secrets[f.path()] != digest(f.content) }) {
		c.add(Write, etcdDir, "")
	}
	c.compareUnit(Server)
	c.compareDaemon(Admin)
	// With etcd, silence is more likely a lost quorum, which no restart mends.
	if !heard && role.embedded() && len(c.Steps) == 0 {
		c.add(Restart, string(Server), "it does not answer")
	}
	if s.configOpen && !c.has(Write, configDir) {
		c.add(Restrict, configDir, "other users can read it")
	}
	return c
}

// MomChange is what the mom and the commands need. Standing is nil if the server cannot be asked.
func MomChange(s *State, role Role, r *Release, standing *Standing) *Change {
	c := &Change{daemon: Mom, role: role, release: r, before: s}
	if !role.Server && (s.units[Server].text != "" || s.Running(Server)) {
		c.add(Uninstall, string(Server), "no longer a server host")
	}
	c.compareProgram(Node)
	if !role.Server && (role.Submit || isInstalled(s.programs[Admin].target, Admin)) {
		c.compareProgram(Admin)
	}
	c.compareManual()
	c.compareLibraries()
	if len(s.unlinked) > 0 && !c.has(Install, string(Node)) {
		c.add(Link, strings.Join(s.unlinked, ", "), "missing")
	}
	c.compareSlurmLinks()
	if !s.Member.equal(role.Member) && s.units[Mom].text != "" {
		c.add(Write, memberFile, "")
	}
	c.compareLogind()
	c.compareUnit(Jobs)
	c.compareUnit(Mom)
	switch {
	case s.Key == "":
		c.add(Enrol, "", "")
	case standing != nil && standing.Key != s.Key:
		c.add(Enrol, "", "the server does not know its key")
	}
	if !s.Running(Jobs) {
		c.start(Jobs)
	}
	c.compareDaemon(Node)
	if standing != nil && !standing.Connected && !c.restarts() {
		c.add(Rejoin, "", "its mom is not connected")
	}
	return c
}

func (c *Change) add(action Action, object, reason string) {
	c.Steps = append(c.Steps, Step{action, object, reason})
}

func (c *Change) has(action Action, object string) bool {
	return slices.ContainsFunc(c.Steps, func(s Step) bool { return s.Action == action && s.Object == object })
}

func (c *Change) restarts() bool {
	return c.has(Start, string(c.daemon)) || c.has(Restart, string(c.daemon))
}

func (c *Change) compareProgram(p Program) {
	switch have := c.before.programs[p]; {
	case have.target == "":
		c.add(Install, string(p), "")
	case have.target != c.release.path(p):
		c.add(Install, string(p), fmt.Sprintf("%s replaces %s", c.release.ID, releaseOf(have.target)))
	case have.digest != c.release.digest[p]:
		c.add(Install, string(p), "missing or altered")
	}
}

func (c *Change) compareUnit(u Unit) {
	switch have := c.before.units[u]; {
	case have.text == "":
		c.add(Write, u.service(), "") // which enables it too
	case have.text != c.role.unitText(u):
		c.add(Write, u.service(), "differs")
	case have.unread:
		c.add(Write, u.service(), "systemd has not read it")
	case !have.enabled:
		c.add(Enable, string(u), "")
	}
}

func (c *Change) start(u Unit) {
	if c.before.units[u].text == "" {
		c.add(Start, string(u), "")
	} else {
		c.add(Start, string(u), "stopped")
	}
}

func (c *Change) compareDaemon(p Program) {
	have, name := c.before.units[c.daemon], string(c.daemon)
	switch {
	case !have.active:
		c.start(c.daemon)
	case have.running != c.release.path(p) || c.has(Install, string(p)):
		c.Upgrade = releaseOf(have.running) != c.release.ID
		c.add(Restart, name, "another program")
	case c.has(Write, c.daemon.service()) && have.text != c.role.unitText(c.daemon):
		c.add(Restart, name, "another unit")
	case c.has(Enrol, "") || c.has(Write, etcdDir):
		c.add(Restart, name, "another certificate")
	case c.has(Start, string(Jobs)):
		c.add(Restart, name, "to find the jobs' cgroup")
	case c.has(Write, configDir):
		c.add(Restart, name, "its store is gone")
	case have.pending:
		c.add(Restart, name, "left over from an interrupted apply")
	}
}
