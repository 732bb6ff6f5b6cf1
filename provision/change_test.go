package provision

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

var (
	testRelease = &Release{ID: "new", digest: map[Program]string{Admin: "a", Node: "n"}}
	nodeRole    = Role{Member: Member{Name: "n1", Servers: []string{"head"}}, ServerAddresses: []string{"head"}, Port: 15001}
	headRole    = Role{Member: Member{Name: "head", Servers: []string{"head"}}, Server: true, Submit: true, ServerAddresses: []string{"127.0.0.1"}, Port: 15001}
)

// settled is a host that has all that its role asks for.
func settled(role Role) *State {
	s := &State{Member: role.Member, HasStore: role.Server, Key: "key", programs: map[Program]programState{}, units: map[Unit]unitState{}}
	for u, p := range map[Unit]Program{Server: Admin, Mom: Node, Jobs: Node} {
		if u != Server || role.Server {
			s.programs[p] = programState{testRelease.path(p), testRelease.digest[p]}
			s.units[u] = unitState{text: role.unitText(u), enabled: true, active: true, running: testRelease.path(p)}
		}
	}
	return s
}

func (s *State) edit(u Unit, edit func(*unitState)) {
	state := s.units[u]
	edit(&state)
	s.units[u] = state
}

func summary(c *Change) string {
	var steps []string
	for _, s := range c.Steps {
		steps = append(steps, Step{Action: s.Action, Object: s.Object}.String())
	}
	if c.Upgrade {
		steps = append(steps, "as an upgrade")
	}
	return strings.Join(steps, ", ")
}

func TestOnlyWhatMustRestartDoes(t *testing.T) {
	const old = earlierReleasesDir + "/old/torsion-node"
	for name, test := range map[string]struct {
		drift func(*State, *Role, *Standing)
		want  string
	}{
		"nothing":                   {func(*State, *Role, *Standing) {}, ""},
		"a missing command":         {func(s *State, _ *Role, _ *Standing) { s.unlinked = []string{"qsub"} }, "link qsub"},
		"Slurm's commands, unasked": {func(s *State, _ *Role, _ *Standing) { s.slurm.absent = []string{"sbatch"} }, ""},
		"Slurm's commands, turned on": {func(s *State, r *Role, _ *Standing) {
			s.slurm.absent = []string{"sbatch"}
			r.SlurmCommands = true
		}, "link sbatch"},
		"Slurm's commands, turned off": {func(s *State, _ *Role, _ *Standing) { s.slurm.present = []string{"sbatch"} }, "unlink sbatch"},
		"a new submit host":            {func(_ *State, r *Role, _ *Standing) { r.Submit = true }, "install torsion"},
		"another port":                 {func(_ *State, r *Role, _ *Standing) { r.Port++ }, "write torsion-mom.service, restart torsion-mom"},
		"a forgotten key":              {func(_ *State, _ *Role, s *Standing) { s.Key = "" }, "enrol, restart torsion-mom"},
		"a lost link":                  {func(_ *State, _ *Role, s *Standing) { s.Connected = false }, "rejoin"},
		"a disabled mom": {func(s *State, _ *Role, _ *Standing) {
			s.edit(Mom, func(u *unitState) { u.enabled = false })
		}, "enable torsion-mom"},
		"an edit that systemd has not read": {func(s *State, _ *Role, _ *Standing) {
			s.edit(Mom, func(u *unitState) { u.unread = true })
		}, "write torsion-mom.service"},
		"an edited and outdated jobs unit": {func(s *State, _ *Role, _ *Standing) {
			s.edit(Jobs, func(u *unitState) { u.text, u.running = "edited", old })
		}, "write torsion-jobs.service"},
		"a stopped jobs unit": {func(s *State, _ *Role, _ *Standing) {
			s.edit(Jobs, func(u *unitState) { u.active = false })
		}, "start torsion-jobs, restart torsion-mom"},
		"an altered program": {func(s *State, _ *Role, _ *Standing) {
			s.programs[Node] = programState{testRelease.path(Node), "other"}
		}, "install torsion-node, restart torsion-mom"},
		"an older release": {func(s *State, _ *Role, _ *Standing) {
			s.programs[Node] = programState{old, "other"}
			s.edit(Mom, func(u *unitState) { u.running = old })
		}, "install torsion-node, restart torsion-mom, as an upgrade"},
		"an interrupt after the switch": {func(s *State, _ *Role, _ *Standing) {
			s.edit(Mom, func(u *unitState) { u.running = old })
		}, "restart torsion-mom, as an upgrade"},
		"an interrupt after a new unit": {func(s *State, _ *Role, _ *Standing) {
			s.edit(Mom, func(u *unitState) { u.pending = true })
		}, "restart torsion-mom"},
	} {
		state, role, standing := settled(nodeRole), nodeRole, Standing{Key: "key", Connected: true}
		test.drift(state, &role, &standing)
		if got := summary(MomChange(state, role, testRelease, &standing)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestFilesAreSeededOnlyWithoutAStore(t *testing.T) {
	state := settled(headRole)
	state.edit(Server, func(u *unitState) { u.active = false })
	if got := summary(ServerChange(state, headRole, testRelease, false)); got != "start torsion-server" {
		t.Errorf("with a store: %s", got)
	}
	state.HasStore = false
	if got := summary(ServerChange(state, headRole, testRelease, false)); got != "write /etc/torsion, start torsion-server" {
		t.Errorf("without: %s", got)
	}
}

func TestASilentServerRestartsUnlessItIsOnEtcd(t *testing.T) {
	role := headRole
	if got := summary(ServerChange(settled(role), role, testRelease, false)); got != "restart torsion-server" {
		t.Errorf("embedded: %s", got)
	}
	role.Etcd = new(Etcd)
	if got := summary(ServerChange(settled(role), role, testRelease, false)); got != "" {
		t.Errorf("on etcd: %s", got)
	}
}

func TestSystemdExpandsNothingInAUnit(t *testing.T) {
	role := headRole
	role.ServerAddresses = []string{"fe80::1%eth0"}
	role.Etcd = &Etcd{Etcd: spec.Etcd{Prefix: "/a b\n$HOME/"}}
	for u, want := range map[Unit]string{Mom: " --server [fe80::1%%eth0]:15001 ", Server: ` --etcd-prefix "/a b\n$$HOME/"`} {
		if text := role.unitText(u); !strings.Contains(text, want) {
			t.Errorf("want %s in\n%s", want, text)
		}
	}
}

func TestDaemonsStartAfterTheDirectoryWithoutNeedingIt(t *testing.T) {
	for u, earlier := range map[Unit][]string{
		Server: {"sssd.service", "nss-user-lookup.target"},
		Mom:    {"sssd.service", "nss-user-lookup.target", "autofs.service", "remote-fs.target"},
	} {
		for _, name := range earlier {
			var keys []string
			for line := range strings.Lines(headRole.unitText(u)) {
				if key, value, _ := strings.Cut(line, "="); strings.Contains(value, name) {
					keys = append(keys, key)
				}
			}
			if len(keys) != 1 || keys[0] != "After" {
				t.Errorf("%s names %s in %v", u, name, keys)
			}
		}
	}
}

func TestAReleaseInTheEarlierFolderCanBeGoneBackTo(t *testing.T) {
	const old = earlierReleasesDir + "/old/torsion-node"
	state := settled(nodeRole)
	state.edit(Mom, func(u *unitState) { u.running = old })
	m := maker{Change: MomChange(state, nodeRole, testRelease, nil)}
	if got := m.replacedProgram(Node); got != old {
		t.Errorf("got %q", got)
	}
}
