package runfolder

import (
	"errors"
	"io/fs"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// TakeOver claims the folder of a supervisor that has died, in order to finish its attempt.
// If another has done so meanwhile, it waits for that one, and the error is fs.ErrExist.
func (f Folder) TakeOver() (*Claim, error) {
	lock, err := Lock(string(f), unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	c := &Claim{lock: lock}
	if _, ended := f.End(); ended {
		c.Release()
		return nil, fs.ErrExist
	}
	_ = os.Remove(f.File(socketFile)) // listening reports one that is in the way
	// The folder is open to others by now, so the socket must be closed to them from the start.
	umask := unix.Umask(0o177)
	c.Control, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socketIn(lock)})
	unix.Umask(umask)
	if err != nil {
		c.Release()
		return nil, errors.New(err.Error()) // not to be taken for another's claim
	}
	c.Control.SetUnlinkOnClose(false)
	return c, nil
}
