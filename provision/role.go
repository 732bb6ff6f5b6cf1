// Package provision reads one host and makes it what its role asks for: programs,
// units, a certificate and running daemons.
package provision

import (
	"io"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// Where things are on a host.
const (
	binDir      = "/usr/local/bin"
	releasesDir = "/usr/local/libexec/torsion"
	unitDir     = "/etc/systemd/system"
	configDir   = "/etc/torsion"
	stateDir    = "/var/lib/torsion"
	serverState = stateDir + "/server"
	etcdDir     = stateDir + "/etcd"
	momState    = stateDir + "/mom"
	// earlierReleasesDir is where version 0.1 is. Its programs stay while jobs run them.
	earlierReleasesDir = "/usr/local/lib/torsion"
	// pendingDir has a file for each daemon that must restart, so that an interrupted apply loses no restart.
	pendingDir = "/run/torsion-pending"
)

// Unit is the name of a systemd service.
type Unit string

// The units. Jobs holds the jobs' cgroups, so it is never restarted.
const (
	Server Unit = "torsion-server"
	Mom    Unit = "torsion-mom"
	Jobs   Unit = "torsion-jobs"
	Store  Unit = "torsion-store"
)

func (u Unit) service() string { return string(u) + ".service" }
func (u Unit) file() string    { return path.Join(unitDir, u.service()) }

func (u Unit) program() Program {
	switch u {
	case Server:
		return Admin
	case Store:
		return StoreProgram
	default:
		return Node
	}
}

func (p Program) link() string { return path.Join(binDir, string(p)) }

// Role is what a host is to be. Every host runs a mom.
type Role struct {
	Member
	Server bool
	Submit bool
	Logins Logins
	// SlurmCommands links sbatch and the like, beside qsub.
	SlurmCommands bool `json:",omitempty"`
	// Secrets are those of its hooks.
	Secrets Secrets `json:",omitempty"`
	// Compute is a host that runs jobs.
	Compute bool
	// ServerAddresses and Port are where this host's mom looks for the server that leads.
	ServerAddresses []string
	Port            int
	// Etcd is the site's own. Without it, Shared puts the state in the heads' store, and not in the embedded one.
	Etcd   *Etcd
	Shared bool
}

func (r Role) embedded() bool { return r.Etcd == nil && !r.Shared }

func (r Role) storeFlags() []string {
	switch {
	case r.Etcd != nil:
		return r.Etcd.flags()
	case r.Shared:
		return []string{"--member-socket", MemberSocket, "--shared"}
	}
	return []string{"--member-socket", MemberSocket}
}

// Member says whose a host is. It is kept on the host, so that no other cluster takes or wipes it by mistake.
type Member struct {
	Name    string   `json:"name"`
	Servers []string `json:"servers"`
}

func (m Member) equal(other Member) bool {
	return m.Name == other.Name && slices.Equal(m.Servers, other.Servers)
}

// Endpoint is a server's address with its port.
func (r Role) Endpoint(address string) string { return net.JoinHostPort(address, strconv.Itoa(r.Port)) }

func (r Role) serverArgs() []string {
	return append([]string{"server", "--config", configDir, "--state", serverState, "--socket", api.ServerSocket,
		"--host", r.Name, "--listen", r.Endpoint("")}, r.storeFlags()...)
}

func (r Role) momArgs() []string {
	args := []string{"mom", "--name", r.Name}
	for _, address := range r.ServerAddresses {
		args = append(args, "--server", r.Endpoint(address))
	}
	return append(args, "--state", momState, "--socket", api.MomSocket, "--jobs-unit", Jobs.service())
}

// A daemon starts after these, and stops before them. None is required: a host may lack any, or have it fail.
const (
	directories = "nss-lookup.target nss-user-lookup.target sssd.service nslcd.service ypbind.service winbind.service"
	fileSystems = "remote-fs.target autofs.service"
)

func (r Role) unitText(u Unit) string {
	about := []string{"Wants=network-online.target", "After=network-online.target"}
	// A daemon tries for ever: nobody should have to clear a failure after a long outage.
	daemon := []string{"Type=notify", "WatchdogSec=60", "TimeoutStartSec=60", "TimeoutStopSec=30", "RestartSec=1",
		"RuntimeDirectory=" + string(u), "RuntimeDirectoryPreserve=yes", "TasksMax=infinity", "LimitNOFILE=1024:524288"}
	var service []string
	switch u {
	case Server:
		about = append(about, "Description=Torsion server", "StartLimitIntervalSec=0", "After="+directories, "After="+Store.service())
		service = append(daemon, "Restart=on-failure", // qterm ends it for good
			execStart(Admin, r.serverArgs()...))
	case Mom:
		about = append(about, "Description=Torsion mom", "StartLimitIntervalSec=0",
			"Wants="+Jobs.service(), "After="+Jobs.service(), "After="+directories, "After="+fileSystems)
		// KillMode spares a supervisor that has not yet moved to its job's cgroup. Jobs inherit the limits.
		service = append(daemon, "Restart=always", "KillMode=process", "OOMPolicy=continue", "LimitMEMLOCK=infinity",
			"Environment=GODEBUG=disablethp=1", // huge pages would be most of its size
			execStart(Node, r.momArgs()...))
	case Store:
		about = append(about, "Description=Torsion store (this head's member of etcd)", "StartLimitIntervalSec=0")
		service = []string{"Type=notify", "TimeoutStartSec=600", "TimeoutStopSec=30", "Restart=always", "RestartSec=1", "LimitNOFILE=65536",
			execStart(StoreProgram, "run", "--state", StoreDir)}
	case Jobs:
		about = []string{"Description=Torsion jobs (stopping this unit kills them)", "After=network.target", "After=" + directories, "After=" + fileSystems}
		service = []string{"Type=exec", "Delegate=yes", "TasksMax=infinity", "OOMScoreAdjust=-1000", "TimeoutStopSec=30", execStart(Node, "idle")}
	}
	text, _ := io.ReadAll(unit.SerializeSections([]*unit.UnitSection{ // reads a buffer
		section("Unit", about), section("Service", service), section("Install", []string{"WantedBy=multi-user.target"}),
	}))
	return "# Written by torsion apply, which undoes edits. Use systemctl edit for settings of your own.\n" + string(text)
}

// execStart writes the arguments so that systemd expands nothing in them.
func execStart(p Program, args ...string) string {
	line := "ExecStart=" + p.link()
	for _, arg := range args {
		if quoted := strconv.Quote(arg); quoted != `"`+arg+`"` || strings.ContainsAny(arg, " ';") {
			arg = quoted
		}
		line += " " + strings.NewReplacer("%", "%%", "$", "$$").Replace(arg)
	}
	return line
}

func section(name string, lines []string) *unit.UnitSection {
	s := &unit.UnitSection{Section: name}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		s.Entries = append(s.Entries, &unit.UnitEntry{Name: key, Value: value})
	}
	return s
}
