package runfolder

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Claim is a supervisor's hold on its folder.
type Claim struct {
	Control *net.UnixListener
	lock    *os.File
}

// Claim makes the folder, locked and with the order's text in it, and returns once it would
// survive a power cut. It uses up the spare, if there is one, and the reserve's socket.
// If the attempt has been claimed before, the error is fs.ErrExist.
//
// wanted is asked while no mom can be listing the folders. That way a mom that starts
// never misses a claim made on the order of the one before it.
func (f Folder) Claim(order []byte, spare Folder, reserve *Reserve, wanted func() bool) (*Claim, error) {
	parent, err := Lock(filepath.Dir(string(f)), unix.LOCK_SH)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	if !wanted() {
		return nil, errors.New("the mom has gone")
	}
	draft := spare
	if _, err := os.Stat(string(spare)); err != nil {
		draft = Folder(filepath.Join(parent.Name(), draftPrefix+strconv.Itoa(os.Getpid())))
		if err := os.Mkdir(string(draft), 0o700); err != nil {
			return nil, errors.New(err.Error()) // not to be taken for an earlier claim
		}
	}
	c := new(Claim)
	if err = c.fill(draft, order, reserve); err == nil {
		err = os.Rename(string(draft), string(f)) // fails if that exists
	}
	if err == nil {
		draft, err = f, parent.Sync()
	}
	if err != nil {
		_ = os.RemoveAll(string(draft)) // or else the next mom does
		c.Release()
		return nil, err
	}
	return c, nil
}

func (c *Claim) fill(draft Folder, order []byte, reserve *Reserve) (err error) {
	if c.lock, err = Lock(string(draft), unix.LOCK_EX); err != nil {
		return err
	}
	c.Control = reserve.takeControl(draft)
	if c.Control == nil {
		if err := c.listen(draft); err != nil {
			return err
		}
	}
	// The owner must be able to reach the script and the node file.
	return errors.Join(draft.Write(recordFile, order, 0o600), c.lock.Chmod(0o711))
}

func (c *Claim) listen(draft Folder) (err error) {
	if err := c.lock.Chmod(0o700); err != nil { // until the socket is closed to others
		return err
	}
	if c.Control, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socketIn(c.lock)}); err != nil {
		return err
	}
	c.Control.SetUnlinkOnClose(false)
	return os.Chmod(draft.File(socketFile), 0o600)
}

// Release lets go of the folder.
func (c *Claim) Release() {
	if c.Control != nil {
		c.Control.Close()
	}
	c.lock.Close()
}

// ClaimTask notes that a task may have started, so that a call which was held up on its way cannot
// start it again. If it has been claimed before, the error is fs.ErrExist. A job may run millions.
func (f Folder) ClaimTask(name string) error {
	if err := os.MkdirAll(f.File(tasksDir), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(f.File(tasksDir), name), os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// List is the run folders in parent. It removes what a crash left of unfinished claims and spares.
func List(parent string) ([]Folder, error) {
	lock, err := Lock(parent, unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	names, err := lock.Readdirnames(0)
	var folders []Folder
	for _, name := range names {
		f := Folder(filepath.Join(parent, name))
		if _, _, ok := f.Attempt(); ok {
			folders = append(folders, f)
		} else if strings.HasPrefix(name, draftPrefix) {
			_ = os.RemoveAll(string(f)) // it is only litter
		}
	}
	return folders, err
}
