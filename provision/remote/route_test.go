package remote

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func settingsOf(t *testing.T, block spec.SSH, config string) (*settings, error) {
	if _, err := exec.LookPath("ssh"); err != nil && config != "" {
		t.Skip("there is no ssh")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	_ = os.Mkdir(home+"/.ssh", 0o700)
	if err := os.WriteFile(home+"/.ssh/config", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return readSettings(block, "/cluster")
}

const siteConfig = `
Host head
    HostName head.example.org
    Port 2222
Host n* 10.0.*
    ProxyJump me@gate:22,head
    IdentityFile ~/.ssh/%r.key
Host far
    ProxyCommand nc %h %p
Host head far
    IdentityFile ~/.ssh/id_ed25519
Host *
    User admin
`

func TestRoutes(t *testing.T) {
	for _, test := range []struct {
		block               spec.SSH
		name, address, want string
	}{
		{spec.SSH{}, "head", "", "admin@head.example.org:2222 [] id_ed25519 "},
		{spec.SSH{}, "n1", "", "admin@n1:22 [{me gate 22} { head }] admin.key "},
		{spec.SSH{}, "gpu", "10.0.0.9", "admin@10.0.0.9:22 [{me gate 22} { head }] admin.key "},
		{spec.SSH{}, "far", "", "admin@far:22 [] id_ed25519 nc far 22"},
		{spec.SSH{User: "root", Port: 23, Jump: "head"}, "n1", "fd00::1", "root@[fd00::1]:23 [{ head }] root.key "},
		{spec.SSH{Jump: "gate,head"}, "head", "", "admin@head.example.org:2222 [{ gate }] id_ed25519 "},
	} {
		for _, config := range []string{siteConfig, strings.ReplaceAll(siteConfig, "\n", "\r\n"), strings.ReplaceAll(siteConfig, "    ", "\t"),
			strings.NewReplacer("User admin", "user=admin # us", "~/.ssh/%r.key", `"~/my keys/%r.key"`).Replace(siteConfig)} {
			s, err := settingsOf(t, test.block, config)
			if err != nil {
				t.Fatal(err)
			}
			r, err := s.toHost(t.Context(), test.name, test.address)
			got := fmt.Sprintf("%s@%s %v %s %s", r.user, r.address(), r.jumps, filepath.Base(r.identities[0]), r.proxyCommand)
			if err != nil || got != test.want {
				t.Errorf("%s with %+v: got %q, %v; want %q", test.name, test.block, got, err, test.want)
			}
		}
	}
}

func TestPathsAreRelativeToTheConfiguration(t *testing.T) {
	s, _ := settingsOf(t, spec.SSH{KnownHosts: "known_hosts"}, "")
	if r, _ := s.toHost(t.Context(), "n1", ""); r.knownHosts[0] != "/cluster/known_hosts" {
		t.Error(r.knownHosts)
	}
}

func TestUnusableSettingsAreNamed(t *testing.T) {
	for _, test := range []struct {
		block        spec.SSH
		config, want string
	}{
		{spec.SSH{IdentityFile: "~/nothing"}, "", "ssh.identityFile"},
		{spec.SSH{ConfigFile: "nothing"}, "", "/cluster/nothing"},
	} {
		if _, err := settingsOf(t, test.block, test.config); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestACircleOfJumpHostsEnds(t *testing.T) {
	s, _ := settingsOf(t, spec.SSH{}, "Host a\n ProxyJump b\nHost b\n ProxyJump a\n")
	if _, err := (&Dialer{settings: s}).Dial(t.Context(), "a", ""); err == nil || !strings.Contains(err.Error(), "jump hosts in a row") {
		t.Error(err)
	}
}

func TestTheConfigurationMeansWhatItDoesToSSH(t *testing.T) {
	s, err := settingsOf(t, spec.SSH{}, `
Match host a,b
	Port 2
Match host c exec false
	HostName wrong
Match originalhost c exec true
	HostName "right"
Host	d "e"
	ProxyJump 10.0.0.1,%r@[fd00::1]:5
Host *
	User me
`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"b": "b:2 []", "c": "right:22 []", "e": "e:22 [{ 10.0.0.1 } {me fd00::1 5}]", "Up": "Up:22 []"} {
		r, err := s.toHost(t.Context(), name, "")
		if got := fmt.Sprint(r.address(), " ", r.jumps); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestFilesOfARoute(t *testing.T) {
	s, err := settingsOf(t, spec.SSH{}, `
Host a
	UserKnownHostsFile "/my keys/%h" ~/.ssh/more
	GlobalKnownHostsFile /site/keys
	CertificateFile ~/%k.pub
	HostKeyAlias alias
Host b
	UserKnownHostsFile none
	ProxyJump 10.0.0.1
`)
	if err != nil {
		t.Fatal(err)
	}
	a, err := s.toHost(t.Context(), "a", "")
	want := []string{"/my keys/a", s.home + "/.ssh/more", "/site/keys", s.home + "/alias.pub", "alias"}
	if got := slices.Concat(a.knownHosts, a.certificates, []string{a.keyAlias}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if b, err := s.toHost(t.Context(), "b", ""); err != nil || b.newKeys != "" || b.jumps[0].Host != "10.0.0.1" {
		t.Errorf("got %+v, %v", b, err)
	}
	if c, err := s.toHost(t.Context(), "c", ""); err != nil || c.newKeys != s.home+"/.ssh/known_hosts" {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestAJumpHostKeepsItsOwnUser(t *testing.T) {
	plain, _ := settingsOf(t, spec.SSH{}, "")
	s, err := settingsOf(t, spec.SSH{User: "admin"}, "Host gate\n User "+plain.localUser)
	if err != nil {
		t.Fatal(err)
	}
	for jump, want := range map[spec.Jump]string{{Host: "gate"}: s.localUser, {Host: "head"}: "admin", {Host: "gate", User: "x"}: "x"} {
		if r, err := s.toJump(t.Context(), jump); err != nil || r.user != want {
			t.Errorf("%v: got %q, %v; want %s", jump, r.user, err, want)
		}
	}
}

func TestAFaultOfTheConfigurationIsNamed(t *testing.T) {
	s, _ := settingsOf(t, spec.SSH{}, "Host a\n Prot 22\n")
	if _, err := s.toHost(t.Context(), "a", ""); err == nil || !strings.Contains(err.Error(), ".ssh/config: line 2") {
		t.Error(err)
	}
}

func TestANameIsNeverAnOption(t *testing.T) {
	s, _ := settingsOf(t, spec.SSH{}, "")
	for _, name := range []string{"-V", "-oPort=1", "a b", "a;b", "$(a)", "me@a", "a\nb"} {
		_, asName := s.toHost(t.Context(), name, "")
		_, asAddress := s.toHost(t.Context(), "a", name)
		if asName == nil || asAddress == nil {
			t.Errorf("%q: got %v and %v", name, asName, asAddress)
		}
	}
	if r, err := s.toHost(t.Context(), "a", "fe80::1%eth0"); err != nil || r.host != "fe80::1%eth0" {
		t.Errorf("got %q, %v", r.host, err)
	}
}

func TestWithoutSSH(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	s, err := settingsOf(t, spec.SSH{User: "admin"}, "")
	if err != nil {
		t.Fatal(err)
	}
	if r, err := s.toHost(t.Context(), "a", ""); err != nil || r.user+"@"+r.address() != "admin@a:22" || len(r.identities) != 3 {
		t.Errorf("got %+v, %v", r, err)
	}
	if err := os.WriteFile(s.home+"/.ssh/config", []byte("Port 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readSettings(spec.SSH{}, "."); err == nil || !strings.Contains(err.Error(), "needs OpenSSH") {
		t.Errorf("a configuration that cannot be read: %v", err)
	}
	if _, err := readSettings(spec.SSH{ConfigFile: os.DevNull}, "."); err != nil {
		t.Error(err)
	}
}
