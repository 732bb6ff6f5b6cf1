// Package asuser lends a user's rights to one goroutine, which spares a process for each file that a user names.
package asuser

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
)

// Identity is a user, working in one of their groups.
type Identity struct {
	account.User
	GID uint32 `json:"gid"`
}

// probeGroups fails where even root may not set its groups, as under `unshare -r`.
var probeGroups = sync.OnceValue(func() error {
	own, err := unix.Getgroups()
	if err != nil {
		return err
	}
	return unix.Setgroups(own)
})

// needsNoSwitch is true in a daemon without root, which serves only its own user,
// and for root itself in one that may not set its groups.
func (id Identity) needsNoSwitch() bool {
	if os.Getuid() != 0 {
		return true
	}
	return id.UID == 0 && int(id.GID) == os.Getgid() && probeGroups() != nil
}

// Credential is how a child process becomes the user. It is nil if the child stays as the daemon is.
func (id Identity) Credential() *syscall.Credential {
	if id.needsNoSwitch() {
		return nil
	}
	c := &syscall.Credential{Uid: id.UID, Gid: id.GID}
	for _, g := range id.Groups {
		c.Groups = append(c.Groups, g.GID)
	}
	return c
}

// Give makes the user the owner of an open file.
func (id Identity) Give(f *os.File) error {
	if os.Getuid() != 0 {
		return nil
	}
	return f.Chown(int(id.UID), int(id.GID))
}

// Do runs work with the user's rights. Goroutines that it starts do not have them.
func (id Identity) Do(work func() error) error {
	if id.needsNoSwitch() {
		return work()
	}
	if err := probeGroups(); err != nil {
		return fmt.Errorf("take the rights of %s: set the groups: %w", id.Name, err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := unix.Getgroups()
	if err != nil {
		return err
	}
	defer func() {
		if err := become(0, uint32(os.Getgid()), own); err != nil {
			panic(fmt.Errorf("take back root's rights: %w", err)) // no other goroutine may get this thread
		}
	}()
	groups := make([]int, len(id.Groups))
	for i, g := range id.Groups {
		groups[i] = int(g.GID)
	}
	if err := become(id.UID, id.GID, groups); err != nil {
		return fmt.Errorf("take the rights of %s: %w", id.Name, err)
	}
	return work()
}

// become changes this thread alone; the standard library's calls change them all.
// The real user stays root, so the user cannot signal or trace the thread.
func become(uid, gid uint32, groups []int) error {
	if err := setEffective(unix.SYS_SETRESUID, 0); err != nil {
		return err
	}
	if err := unix.Setgroups(groups); err != nil {
		return err
	}
	if err := setEffective(unix.SYS_SETRESGID, gid); err != nil {
		return err
	}
	return setEffective(unix.SYS_SETRESUID, uid)
}

func setEffective(call uintptr, id uint32) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}
