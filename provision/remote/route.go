package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/kevinburke/ssh_config"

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
	knownHosts       []string // a new key goes to the first
	acceptNew        bool
	jumps            []spec.Jump
	proxyCommand     string
	timeout          time.Duration
}

func (r route) address() string { return net.JoinHostPort(r.host, r.port) }

// settings is the cluster's ssh block on top of the user's SSH configuration.
type settings struct {
	spec.SSH
	file      *ssh_config.Config
	dir       string // what the block's paths are relative to
	home      string
	localUser string
}

func readSettings(block spec.SSH, dir string) (*settings, error) {
	s := &settings{SSH: block, dir: dir, localUser: os.Getenv("USER"), home: os.Getenv("HOME")}
	if me, err := user.Current(); err == nil {
		s.localUser, s.home = me.Username, cmp.Or(s.home, me.HomeDir)
	}
	path := s.path(cmp.Or(s.ConfigFile, "~/.ssh/config"))
	text, err := os.ReadFile(path)
	if err != nil && (s.ConfigFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("read the SSH configuration: %w", err)
	}
	if s.file, err = ssh_config.DecodeBytes(text); err != nil {
		return nil, fmt.Errorf("%s: %w; ssh.configFile can name another file", path, err)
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

// entry is what the SSH configuration says of a host that goes by these names.
type entry struct {
	file  *ssh_config.Config
	names []string
}

func (e entry) all(key string) (values []string) {
	for _, name := range e.names {
		if name != "" {
			more, _ := e.file.GetAll(name, key) // fails only on a kind of line that the parser never makes
			values = append(values, more...)
		}
	}
	return values
}

func (e entry) first(key string) string { return cmp.Or(e.all(key)...) }

// toHost is the route to a host of the cluster.
func (s *settings) toHost(name, address string) (route, error) {
	r := route{host: address, user: s.User}
	if s.Port != 0 {
		r.port = strconv.Itoa(s.Port)
	}
	err := s.complete(&r, entry{s.file, []string{name, address}}, s.Jump)
	return r, err
}

// toJump is the route to a jump host.
func (s *settings) toJump(jump spec.Jump) (route, error) {
	e := entry{s.file, []string{jump.Host}}
	r := route{port: jump.Port, user: cmp.Or(jump.User, e.first("User"), s.User)}
	err := s.complete(&r, e, "")
	return r, err
}

// complete fills in what r leaves open.
func (s *settings) complete(r *route, e entry, jumps string) (err error) {
	name := e.names[0]
	r.host = cmp.Or(r.host, strings.ReplaceAll(e.first("HostName"), "%h", name), name)
	r.port = cmp.Or(r.port, e.first("Port"), "22")
	r.user = cmp.Or(r.user, e.first("User"), s.localUser)
	r.keyAlias = e.first("HostKeyAlias")
	r.identitiesOnly = strings.EqualFold(e.first("IdentitiesOnly"), "yes")
	r.acceptNew = strings.EqualFold(e.first("StrictHostKeyChecking"), "accept-new")
	if r.jumps, err = spec.ParseJumps(cmp.Or(jumps, e.first("ProxyJump"))); err != nil {
		return err
	}
	// A head node is often the way to the others, and needs no jump to itself.
	if i := slices.IndexFunc(r.jumps, func(j spec.Jump) bool { return j.Host == name }); i >= 0 {
		r.jumps = r.jumps[:i]
	}
	r.timeout = defaultConnectTimeout
	if seconds, _ := strconv.Atoi(e.first("ConnectTimeout")); seconds > 0 {
		r.timeout = time.Duration(seconds) * time.Second
	}
	tokens := strings.NewReplacer("%%", "%", "%h", r.host, "%n", name, "%p", r.port, "%r", r.user, "%d", s.home, "%u", s.localUser)
	if command := e.first("ProxyCommand"); command != "none" && len(r.jumps) == 0 {
		r.proxyCommand = tokens.Replace(command)
	}
	s.findFiles(r, e, func(paths ...string) (expanded []string) {
		for _, p := range paths {
			if p != "" && p != "none" {
				expanded = append(expanded, s.path(os.ExpandEnv(tokens.Replace(p))))
			}
		}
		return expanded
	})
	return nil
}

func (s *settings) findFiles(r *route, e entry, expand func(...string) []string) {
	r.certificates = expand(e.all("CertificateFile")...)
	if r.identities = expand(append([]string{s.IdentityFile}, e.all("IdentityFile")...)...); r.identities == nil {
		r.identities = expand("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
	}
	if r.agent = os.Getenv("SSH_AUTH_SOCK"); e.first("IdentityAgent") != "" && e.first("IdentityAgent") != "SSH_AUTH_SOCK" {
		r.agent = cmp.Or(expand(e.first("IdentityAgent"))...)
	}
	files := func(key, otherwise string) []string {
		words, _ := shellquote.Split(cmp.Or(e.first(key), otherwise)) // an open quote names no file
		return expand(words...)
	}
	r.knownHosts = files("UserKnownHostsFile", "~/.ssh/known_hosts")
	if s.KnownHosts != "" {
		r.knownHosts = expand(s.KnownHosts)
	}
	r.knownHosts = append(r.knownHosts, files("GlobalKnownHostsFile", "/etc/ssh/ssh_known_hosts")...)
}
