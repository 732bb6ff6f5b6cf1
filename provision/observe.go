package provision

import (
	"context"
	_ "embed" // the scripts
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed observe.sh
var observeScript string

// State is what a host has.
type State struct {
	// Machine is uname -m. Identity is the same only for two names of one host.
	Machine, Identity string
	// Member is zero on a host that belongs to no cluster.
	Member Member
	// Installed is whether anything of Torsion's is there.
	Installed bool
	// HasStore is a host that has been a server, and Embedded one that has the store itself.
	HasStore, Embedded bool
	Inventory          Inventory
	// AccountingDue is a server that has joined others, and lacks their earlier accounting files.
	AccountingDue bool
	// Key is the fingerprint of the mom's key, if it has that and its certificates.
	Key string

	logind   logindState
	store    storeState
	programs map[Program]programState
	units    map[Unit]unitState
	secrets  map[string]string // digests, by path
	unlinked []string          // commands that lack their link
	// libraries is the digest of the libraries and headers as their links give them, or "" if none were installed.
	libraries string
	slurm     slurmLinks
	// configOpen is a configuration folder that others than root may enter or list.
	configOpen bool
	// manualMissing says that the man pages and completions of the installed release are not all linked.
	manualMissing bool
	login         loginState
	// hookSecrets is their digests, by path. secretsOpen says that others than root may enter their folder.
	hookSecrets map[string]string
	secretsOpen bool
}

type programState struct{ target, digest string }

type unitState struct {
	text    string
	enabled bool
	active  bool
	running string // the program's path
	// unread is a file that systemd has not read yet, and pending a restart that is due.
	unread, pending bool
}

// Running reports whether the unit is active.
func (s *State) Running(u Unit) bool { return s.units[u].active }

// Seeks reports whether the host's mom runs, and looks for the server where the role has it.
func (s *State) Seeks(role Role) bool {
	return s.Running(Mom) && s.Member.equal(role.Member) && !s.units[Mom].pending &&
		strings.Contains(s.units[Mom].text, execStart(Node, role.momArgs()...)+"\n")
}

// Moves reports whether the host's mom is set up for other heads, or another address or port, than those of the role.
func (s *State) Moves(role Role) bool {
	text := s.units[Mom].text
	return text != "" && !strings.Contains(text, execStart(Node, role.momArgs()...)+"\n")
}

// Observe reads a host with one command.
func Observe(ctx context.Context, c *remote.Conn) (*State, error) { return observe(ctx, c, "") }

// Again is Observe for a host whose programs have not been touched since s. Their digests are most of its cost.
func (s *State) Again(ctx context.Context, c *remote.Conn) (*State, error) {
	now, err := observe(ctx, c, "undigested")
	if err == nil {
		now.programs = s.programs
	}
	return now, err
}

func observe(ctx context.Context, c *remote.Conn, mode string) (*State, error) {
	output, err := c.Script(ctx, observeScript, binDir, releasesDir, unitDir, stateDir, pendingDir, configDir, earlierReleasesDir, pamFile, mode)
	if err != nil {
		return nil, err
	}
	if noise, _, _ := strings.Cut(output, "machine - "); noise != "" {
		return nil, fmt.Errorf("a login script prints %.40q, which breaks SFTP; make it print only in interactive shells", noise)
	}
	return parseState(output)
}

func parseState(output string) (*State, error) {
	s := &State{programs: map[Program]programState{}, units: map[Unit]unitState{}, secrets: map[string]string{}, hookSecrets: map[string]string{}}
	facts := map[[2]string]string{}
	for line := range strings.Lines(output) {
		if words := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(words) == 3 {
			switch facts[[2]string(words)] = words[2]; words[0] {
			case "unlinked":
				s.unlinked = append(s.unlinked, words[2])
			case "slurm-linked":
				s.slurm.present = append(s.slurm.present, words[2])
			case "slurm-unlinked":
				s.slurm.absent = append(s.slurm.absent, words[2])
			case "hook-secret":
				s.hookSecrets[words[1]] = words[2]
			case "secret":
				s.secrets[words[1]] = words[2]
			}
		}
	}
	fact := func(name, of string) string { return facts[[2]string{name, of}] }
	file := func(name, of string) []byte {
		content, _ := base64.StdEncoding.DecodeString(fact(name, of)) // the script encoded it
		return content
	}
	s.Machine, s.Identity = fact("machine", "-"), fact("identity", "-")
	s.Embedded, s.Installed = fact("embedded", "-") != "", fact("traces", "-") != ""
	s.AccountingDue = fact("accounting-due", "-") != ""
	s.manualMissing = fact("manual-missing", "-") != ""
	s.secretsOpen = fact("open", "secrets") != ""
	s.libraries = fact("libraries", "-")
	s.configOpen = fact("open", "-") != ""
	s.login = loginState{pam: string(file("pam", "-")), unproven: fact("pam-unproven", "-") != ""}
	s.login.sshUID, _ = strconv.Atoi(fact("ssh-uid", "-")) // root has none
	s.logind = logindState{text: string(file("text", "logind")), removesIPC: fact("RemoveIPC", "logind") == "v b true"}
	s.HasStore = s.Embedded || fact("served", "-") != ""
	if block, _ := pem.Decode(file("key", "-")); block != nil {
		s.Key = digest(block.Bytes)
	}
	for _, p := range allPrograms {
		s.programs[p] = programState{fact("link", string(p)), fact("digest", string(p))}
	}
	for _, u := range []Unit{Server, Mom, Jobs, Store} {
		of := string(u)
		s.units[u] = unitState{
			text: string(file("text", of)), enabled: fact("enabled", of) != "",
			active: fact("ActiveState", of) == "active", running: fact("running", of),
			unread: fact("NeedDaemonReload", of) == "yes", pending: fact("pending", of) != "",
		}
		s.Installed = s.Installed || s.units[u].text != "" || s.units[u].active
	}
	storeTraces := fact("traces", "store") != "" || s.units[Store].text != "" || s.Running(Store)
	s.store = parseStore(storeTraces, fact("whole", "store") != "", file("seat", "store"), file("view", "store"))
	var member memberRecord
	_ = json.Unmarshal(file("member", "-"), &member) // a damaged record is a missing one, and is written again
	s.Member = member.Member
	if text := file("inventory", "-"); len(text) > 0 {
		if err := json.Unmarshal(text, &s.Inventory); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); delete it, and apply lists the declared hosts there again", inventoryFile, err)
		}
		if s.Inventory.Version > recordVersion {
			return nil, fmt.Errorf("%s was written by a later release of Torsion", inventoryFile)
		}
	}
	return s, nil
}
