package reboot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// The files of the last command.
const (
	idFile     = "id"
	outputFile = "output"
	statusFile = "status"
)

// Agent carries out the orders of a rolling reboot.
type Agent struct {
	Machine
	// Dir keeps the last command's output and status, so that they outlive the mom.
	Dir string

	mu           sync.Mutex
	restartedFor int64 // the ID of the last order to reboot
}

// Obey returns when the order is carried out, with what there is to report, if anything. An order is
// begun at once or refused: by the time that an earlier command has ended, the node may have jobs again.
func (a *Agent) Obey(o link.Reboot, env []string) *link.RebootOutcome {
	if o.Command == "" {
		if err := a.restartOnce(o); err != nil {
			return &link.RebootOutcome{ID: o.ID, Failure: err.Error()}
		}
		return nil
	}
	if err := a.startOnce(o, env); err != nil {
		return &link.RebootOutcome{ID: o.ID, Failure: "cannot run the command: " + err.Error()}
	}
	if err := a.awaitCommand(); err != nil {
		return &link.RebootOutcome{ID: o.ID, Failure: err.Error(), Output: a.lastOutput()}
	}
	return &link.RebootOutcome{ID: o.ID}
}

var errNotInstalled = errors.New("its mom was not installed by torsion apply")

func (a *Agent) restartOnce(o link.Reboot) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.restart == nil:
		return errNotInstalled
	case o.Boot != a.Boot || a.restartedFor == o.ID:
		return nil
	}
	err := a.restart()
	if err == nil {
		a.restartedFor = o.ID
	}
	return err
}

func (a *Agent) path(name string) string { return filepath.Join(a.Dir, name) }

// lock takes the lock that the shell around a command holds for as long as the command runs.
func (a *Agent) lock(how int) (*os.File, error) {
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(a.Dir)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(dir.Fd()), how)
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// startOnce starts the command unless this or an earlier mom has.
func (a *Agent) startOnce(o link.Reboot, env []string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	id := strconv.FormatInt(o.ID, 10)
	last, _ := os.ReadFile(a.path(idFile)) // there is none before the first command
	switch {
	case !a.runsCommands:
		return errNotInstalled
	case string(last) == id:
		return nil
	case o.Boot != a.Boot:
		return errors.New("the node has restarted by itself, and has no record of it")
	}
	lock, err := a.lock(unix.LOCK_EX | unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return errors.New("that of an earlier reboot is still running")
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if err := os.Remove(a.path(statusFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	output, err := os.OpenFile(a.path(outputFile), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	if err := durable.WriteFile(a.path(idFile), []byte(id), 0o600); err != nil {
		return err
	}
	// A daemon that the command starts must not inherit the lock.
	cmd := exec.Command("/bin/sh", "-c", `/bin/sh -c "$1" 3<&-; echo $? >"$2"`, "sh", o.Command, a.path(statusFile))
	cmd.Dir = "/"
	cmd.Env = env
	cmd.Stdout, cmd.Stderr = output, output
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // the status is read from its file
	return nil
}

func (a *Agent) awaitCommand() error {
	lock, err := a.lock(unix.LOCK_SH)
	if err != nil {
		return err
	}
	defer lock.Close()
	text, _ := os.ReadFile(a.path(statusFile)) // there is none if the shell was killed
	switch status := strings.TrimSpace(string(text)); status {
	case "0":
		return nil
	case "":
		return errors.New("the command was interrupted")
	default:
		return fmt.Errorf("the command ended with status %s", status)
	}
}

func (a *Agent) lastOutput() string {
	file, err := os.Open(a.path(outputFile))
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	last := make([]byte, min(info.Size(), link.MaxRebootOutput))
	n, _ := file.ReadAt(last, info.Size()-int64(len(last))) // any part is of use
	return strings.ToValidUTF8(string(last[:n]), "?")
}
