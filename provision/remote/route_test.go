package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func settingsOf(t *testing.T, block spec.SSH, config string) (*settings, error) {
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
			r, err := s.toHost(test.name, test.address)
			got := fmt.Sprintf("%s@%s %v %s %s", r.user, r.address(), r.jumps, filepath.Base(r.identities[0]), r.proxyCommand)
			if err != nil || got != test.want {
				t.Errorf("%s with %+v: got %q, %v; want %q", test.name, test.block, got, err, test.want)
			}
		}
	}
}

func TestPathsAreRelativeToTheConfiguration(t *testing.T) {
	s, _ := settingsOf(t, spec.SSH{KnownHosts: "known_hosts"}, "")
	if r, _ := s.toHost("n1", ""); r.knownHosts[0] != "/cluster/known_hosts" {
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
		{spec.SSH{}, "Match exec true\n User x\n", "ssh.configFile can name another file"},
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
