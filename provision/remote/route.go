package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

const defaultConnectTimeout = 10 * time.Second

// route is all that it takes to log in to one host.
type route struct {
	host, port, user string
	keyAlias         string // the name to look up in known_hosts, if it is not host
	identities       []string
	certificates     []string
	identitiesOnly   bool
	agent            string
	knownHosts       []string
	newKeys          string // the file to which a new host key goes, if any
	acceptNew        bool
	jumps            []spec.Jump
	proxyCommand     string
	timeout          time.Duration
}

func (r route) address() string { return net.JoinHostPort(r.host, r.port) }

// settings is the cluster's ssh block on top of the user's SSH configuration.
type settings struct {
	spec.SSH
	openSSH   openSSH
	dir       string // what the block's paths are relative to
	localUser string
	// home is $HOME. ssh goes by accountHome, from the user database.
	home, accountHome string
}

func readSettings(block spec.SSH, dir string) (*settings, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &settings{SSH: block, dir: dir, localUser: os.Getenv("USER"), accountHome: os.Getenv("HOME")}
	if me, err := user.Current(); err == nil {
		s.localUser = me.Username
		s.accountHome = me.HomeDir
	}
	s.home = cmp.Or(os.Getenv("HOME"), s.accountHome)
	isUsual := s.ConfigFile == "" && filepath.Clean(s.home) == filepath.Clean(s.accountHome)
	s.openSSH, err = findOpenSSH(s.path(cmp.Or(s.ConfigFile, "~/.ssh/config")), isUsual, s.ConfigFile != "")
	if err != nil {
		return nil, err
	}
	if s.IdentityFile != "" {
		if _, err := os.Stat(s.path(s.IdentityFile)); err != nil {
			return nil, fmt.Errorf("ssh.identityFile: %w", err)
		}
	}
	return s, nil
}

func (s *settings) path(p string) string {
	if rest, ok := strings.CutPrefix(p, "~/"); ok {
		return filepath.Join(s.home, rest)
	}
	if filepath.IsAbs(p) {
		return p
	}
	return filepath.Join(s.dir, p)
}

// toHost is the route to a host of the cluster.
func (s *settings) toHost(ctx context.Context, name, address string) (route, error) {
	given := route{host: address, user: s.User}
	if s.Port != 0 {
		given.port = strconv.Itoa(s.Port)
	}
	return s.complete(ctx, name, given, s.Jump)
}

// toJump is the route to a jump host. Its own User comes before ssh.user, which is meant for the cluster's hosts.
func (s *settings) toJump(ctx context.Context, jump spec.Jump) (route, error) {
	given := route{port: jump.Port, user: jump.User}
	if given.user == "" && s.User != "" {
		var err error
		given.user, err = s.openSSH.userOr(ctx, jump.Host, s.User)
		if err != nil {
			return route{}, err
		}
	}
	return s.complete(ctx, jump.Host, given, "")
}

// flags tells ssh what is settled, so that Match and the % tokens see it.
func (s *settings) flags(given route) (flags []string) {
	if given.host != "" {
		// The second option has ssh read the file again, for the Host lines that match the address.
		flags = append(flags, "-o", "HostName="+strings.ReplaceAll(given.host, "%", "%%"), "-o", "CanonicalizeHostname=yes")
	}
	if given.user != "" {
		flags = append(flags, "-l", given.user)
	}
	if given.port != "" {
		flags = append(flags, "-p", given.port)
	}
	if s.IdentityFile != "" {
		flags = append(flags, "-i", s.path(s.IdentityFile))
	}
	return flags
}

// bracketedIPv4 is how ssh -G prints such a jump host.
var bracketedIPv4 = regexp.MustCompile(`\[([0-9.]+)\]`)

// complete fills in what r leaves open.
func (s *settings) complete(ctx context.Context, name string, r route, jumps string) (route, error) {
	if err := cmp.Or(checkHostName(name), checkHostName(r.host)); err != nil {
		return route{}, err
	}
	options, err := s.openSSH.options(ctx, name, s.flags(r)...)
	if err != nil {
		return route{}, err
	}
	if r.host == "" && !strings.EqualFold(options.first("hostname"), name) { // known_hosts has the name in its own case
		r.host = options.first("hostname")
	}
	r.host = cmp.Or(r.host, name)
	r.port = cmp.Or(r.port, options.first("port"), "22")
	r.user = cmp.Or(r.user, options.first("user"), s.localUser)
	r.keyAlias = options.first("hostkeyalias")
	r.identitiesOnly = options.first("identitiesonly") == "yes"
	r.acceptNew = options.first("stricthostkeychecking") == "accept-new"
	r.timeout = defaultConnectTimeout
	if seconds, _ := strconv.Atoi(options.first("connecttimeout")); seconds > 0 {
		r.timeout = time.Duration(seconds) * time.Second
	}

	tokens := s.tokens(name, r)
	proxyJump := bracketedIPv4.ReplaceAllString(tokens.Replace(options.first("proxyjump")), "$1")
	r.jumps, err = spec.ParseJumps(cmp.Or(jumps, proxyJump))
	if err != nil {
		return route{}, err
	}
	// A head node is often the way to the others, and needs no jump to itself.
	if i := slices.IndexFunc(r.jumps, func(j spec.Jump) bool { return j.Host == name }); i >= 0 {
		r.jumps = r.jumps[:i]
	}
	if len(r.jumps) == 0 {
		r.proxyCommand = tokens.Replace(options.first("proxycommand"))
	}
	s.findFiles(&r, options, tokens)
	return r, nil
}

// tokens expands what ssh -G leaves as it was written.
func (s *settings) tokens(name string, r route) *strings.Replacer {
	machine, _ := os.Hostname()
	short, _, _ := strings.Cut(machine, ".")
	return strings.NewReplacer("%%", "%", "%h", r.host, "%n", name, "%p", r.port, "%r", r.user, "%k", cmp.Or(r.keyAlias, name),
		"%d", s.home, "%u", s.localUser, "%i", strconv.Itoa(os.Getuid()), "%l", machine, "%L", short)
}

func (s *settings) findFiles(r *route, options hostOptions, tokens *strings.Replacer) {
	expand := func(paths ...string) (expanded []string) {
		for _, p := range paths {
			p = os.ExpandEnv(tokens.Replace(p))
			if p != "" && p != "none" {
				expanded = append(expanded, s.path(p))
			}
		}
		return expanded
	}
	r.certificates = expand(options["certificatefile"]...)
	switch {
	case options["identityfile"] != nil:
		r.identities = expand(options["identityfile"]...)
	case s.IdentityFile != "":
		r.identities = expand(s.IdentityFile)
	default:
		r.identities = expand("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
	}
	r.agent = os.Getenv("SSH_AUTH_SOCK")
	if agent := options.first("identityagent"); agent != "" && agent != "SSH_AUTH_SOCK" {
		r.agent = cmp.Or(expand(s.inHome(agent))...)
	}

	for _, file := range splitPaths(cmp.Or(options.first("userknownhostsfile"), "~/.ssh/known_hosts")) {
		r.knownHosts = append(r.knownHosts, expand(s.inHome(file))...)
	}
	if s.KnownHosts != "" {
		r.knownHosts = expand(s.KnownHosts)
	}
	r.newKeys = cmp.Or(r.knownHosts...)
	global := splitPaths(cmp.Or(options.first("globalknownhostsfile"), "/etc/ssh/ssh_known_hosts"))
	r.knownHosts = append(r.knownHosts, expand(global...)...)
}

// inHome undoes ssh's expansion of ~/.ssh, which ignores $HOME.
func (s *settings) inHome(path string) string {
	if rest, ok := strings.CutPrefix(path, filepath.Join(s.accountHome, ".ssh")+"/"); ok {
		return "~/.ssh/" + rest
	}
	return path
}
