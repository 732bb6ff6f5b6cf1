//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"
)

// bed is a set of hosts, and an administrator's laptop on their network.
type bed struct {
	t   testing.TB
	dir string
	// Home is the laptop's, and Config the configuration folder there.
	Home, Config string
	// image is the testbed's variables that choose a root other than the usual one.
	image []string
}

var bedCount atomic.Int32

func emptyBed(t testing.TB) *bed {
	n := strconv.Itoa(int(bedCount.Add(1)))
	home := filepath.Join(scratch, "laptop-"+n)
	return &bed{t: t, dir: filepath.Join(scratch, "bed-"+n), Home: home, Config: filepath.Join(home, "cluster")}
}

// boot starts bare hosts node1 to nodeN for this test alone. The first sharing of them share /home.
func boot(t testing.TB, n, sharing int) *bed {
	t.Helper()
	b := ownBed(t)
	b.up(n, sharing)
	return b
}

// bootRelease is boot with another Debian release, and without the packages of host-packages.txt.
func bootRelease(t testing.TB, release string, n int) *bed {
	t.Helper()
	b := ownBed(t)
	b.image = []string{"TESTBED_RELEASE=" + release, "TESTBED_PACKAGES="}
	b.up(n, n)
	return b
}

// ownBed is an empty bed that ends with the test.
func ownBed(t testing.TB) *bed {
	b := emptyBed(t)
	t.Cleanup(b.down)
	t.Cleanup(b.logIfFailed)
	return b
}

func (b *bed) up(n, sharing int) {
	b.t.Helper()
	b.Testbed("up", strconv.Itoa(n), strconv.Itoa(sharing))
	b.SSHConfig("")
}

// SSHConfig sets the laptop's ~/.ssh/config: these lines, then root with the testbed's key.
func (b *bed) SSHConfig(lines string) {
	b.t.Helper()
	writeFile(b.t, b.Home+"/.ssh/config", fmt.Sprintf(
		"%s\nHost *\nUser root\nConnectTimeout 30\nIdentityFile %[2]s/id_ed25519\nUserKnownHostsFile %[2]s/known_hosts\n", lines, b.dir))
}

func (b *bed) down() {
	if output, err := b.command("down").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "testbed down: %v\n%s", err, output)
	}
}

func (b *bed) logIfFailed() {
	if !b.t.Failed() {
		return
	}
	hosts, _ := os.ReadDir(b.dir + "/hosts")
	for _, host := range hosts {
		log := b.Root(host.Name(), "journalctl -q -n 25 -o short-precise -u 'torsion-*'")
		b.t.Logf("journal of %s:\n%s", host.Name(), log.Stdout)
	}
}

// sharedBed is booted by the first test that asks for it. Tests take turns on it.
type sharedBed struct {
	turn sync.Mutex
	bed  *bed
}

var sharedHosts, sharedVM sharedBed

// cluster applies a configuration to the shared hosts node1 to node5, of which node5 alone has its own /home.
// The server must be node1, and be named "lab". The test must leave the hosts on, connected and without jobs.
func cluster(t testing.TB, config string) *bed {
	t.Helper()
	return sharedHosts.take(t, config, func(b *bed) { b.up(5, 4) })
}

// vmCluster is cluster for the shared virtual machine vm1, which has cgroup v2 and must be the server.
func vmCluster(t testing.TB, config string) *bed {
	t.Helper()
	return sharedVM.take(t, config, func(b *bed) {
		b.up(0, 0)
		b.Testbed("vm")
	})
}

func (s *sharedBed) take(t testing.TB, config string, up func(*bed)) *bed {
	t.Helper()
	s.turn.Lock()
	t.Cleanup(func() {
		if t.Failed() { // it may have left anything behind
			s.bed.logIfFailed()
			s.down()
		}
		s.turn.Unlock()
	})
	if s.bed == nil {
		s.bed = emptyBed(t)
		up(s.bed)
	}
	s.bed.t = t
	s.bed.Apply(config)
	return s.bed
}

func (s *sharedBed) down() {
	if s.bed != nil {
		s.bed.down()
		s.bed = nil
	}
}

func (b *bed) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testbed, args...)
	cmd.Env = append(os.Environ(), "TESTBED_DIR="+b.dir)
	cmd.Env = append(cmd.Env, b.image...)
	return cmd
}

// Testbed runs a verb of the script that must succeed: cut, heal, poweroff, boot, wait or vm.
func (b *bed) Testbed(args ...string) {
	b.t.Helper()
	capture(b.t, "testbed "+strings.Join(args, " "), b.command(args...)).Exits(0)
}

// As runs a bash script in a user's home on a host, over SSH. The users are root, admin, alice and bob.
func (b *bed) As(user, host, script string) result {
	b.t.Helper()
	return capture(b.t, fmt.Sprintf("%s@%s: %s", user, host, script), b.SSH(user, host, script))
}

// SSH is As for a command that the test starts itself. Options go to ssh, such as -tt.
func (b *bed) SSH(user, host, script string, options ...string) *exec.Cmd {
	args := append([]string{"run", "ssh", "-F", b.dir + "/ssh_config", "-o", "ConnectTimeout=30"}, options...)
	return b.command(append(args, user+"@"+host, shellquote.Join("bash", "-c", script))...)
}

// Root runs a bash script as root. It is quicker than As, and works on a container that is cut off.
func (b *bed) Root(host, script string) result {
	b.t.Helper()
	return capture(b.t, host+": "+script, b.command("exec", host, "bash", "-c", script))
}

// Put writes an executable file on a host as a user.
func (b *bed) Put(user, host, file, content string) {
	b.t.Helper()
	cmd := b.SSH(user, host, fmt.Sprintf("mkdir -p %s && cat >%s && chmod 755 %[2]s", shellquote.Join(path.Dir(file)), shellquote.Join(file)))
	cmd.Stdin = strings.NewReader(content)
	capture(b.t, "write "+file+" on "+host, cmd).Exits(0)
}

// Laptop is a command on the administrator's machine, in the configuration folder. It has no terminal.
func (b *bed) Laptop(args ...string) *exec.Cmd {
	b.t.Helper()
	if err := os.MkdirAll(b.Config, 0o755); err != nil {
		b.t.Fatal(err)
	}
	cmd := b.command(append([]string{"run", "env", "-i", "HOME=" + b.Home, "PATH=" + binDir + ":/usr/bin:/bin"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = b.Config, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Torsion runs torsion on the laptop.
func (b *bed) Torsion(args ...string) result {
	b.t.Helper()
	return capture(b.t, "torsion "+strings.Join(args, " "), b.Laptop(append([]string{"torsion"}, args...)...))
}

// Write saves the laptop's cluster.cue. The package clause is added.
func (b *bed) Write(config string) {
	b.t.Helper()
	writeFile(b.t, b.Config+"/cluster.cue", "package cluster\n"+config)
}

// Apply saves and applies a configuration. When it returns, every mom is connected.
func (b *bed) Apply(config string) {
	b.t.Helper()
	b.Write(config)
	b.Torsion("apply", "--yes", "--prune", "--allow-removal").Exits(0)
}

// Until waits for a script, run as root, to succeed.
func (b *bed) Until(host, script string) {
	b.t.Helper()
	var last result
	if !await(func() bool { last = b.Root(host, script); return last.Status == 0 }) {
		b.t.Fatalf("gave up waiting until %s", last)
	}
}

func writeFile(t testing.TB, file, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
