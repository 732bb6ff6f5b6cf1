package asuser

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

// rerunAsConfinedRoot runs the test again as root of a user namespace that denies setgroups, as `unshare -r` makes.
func rerunAsConfinedRoot(t *testing.T, marker string) {
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if errors.As(err, new(*exec.ExitError)) {
		t.Fatalf("%v:\n%s", err, output)
	}
	if err != nil {
		t.Skipf("no user namespaces: %v", err)
	}
}

func TestRootThatMayNotSetGroupsServesOnlyItself(t *testing.T) {
	const marker = "ASUSER_TEST_CONFINED"
	if os.Getenv(marker) == "" {
		rerunAsConfinedRoot(t, marker)
		return
	}
	start := func(id Identity) error {
		cmd := exec.Command("true")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: id.Credential()}
		return cmd.Run()
	}
	worked := false
	work := func() error {
		worked = true
		return nil
	}

	other := Identity{User: account.User{Name: "ada", UID: 1000}, GID: 1000}
	if err := other.Do(work); err == nil || worked {
		t.Errorf("work for another user: error %v, done %v", err, worked)
	}
	if start(other) == nil {
		t.Error("another user's process has started as root")
	}

	root := Identity{User: account.User{Name: "root", Groups: []account.Group{{Name: "root"}}}}
	if err := root.Do(work); err != nil || !worked {
		t.Errorf("work for root: error %v, done %v", err, worked)
	}
	if err := start(root); err != nil {
		t.Errorf("root's process: %v", err)
	}
}
