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

	mu         sync.Mutex
	restarting bool
}

// Obey returns when the order is carried out, with what there is to report, if anything.
func (a *Agent) Obey(o link.Reboot, env []string) *link.RebootOutcome {
	a.mu.Lock()
	defer a.mu.Unlock()
	var err error
	switch {
	case o.Command != "":
		err = a.runOnce(o, env)
	case a.restart == nil:
		err = errors.New("its mom was not installed by torsion apply, and may not reboot its host")
	case o.Boot != a.Boot || a.restarting:
		return nil
	default:
		err = a.restart()
		a.restarting = err == nil
		if a.restarting {
			return nil
		}
	}
	outcome := &link.RebootOutcome{ID: o.ID}
	if err != nil {
		outcome.Failure = err.Error()
	}
	if err != nil && o.Command != "" && a.begun(o.ID) {
		outcome.Output = a.lastOutput()
	}
	return outcome
}

func (a *Agent) path(name string) string { return filepath.Join(a.Dir, name) }

func (a *Agent) begun(id int64) bool {
	last, _ := os.ReadFile(a.path(idFile)) // there is none before the first command
	return string(last) == strconv.FormatInt(id, 10)
}

// runOnce starts the command unless this or an earlier mom has, and waits for its end.
func (a *Agent) runOnce(o link.Reboot, env []string) error {
	if !a.runsCommands {
		return errors.New("its mom was not installed by torsion apply, and may not run a command on its host")
	}
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return err
	}
	// The shell around a command holds this lock for as long as the command runs.
	lock, err := os.Open(a.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return err
	}
	if !a.begun(o.ID) {
		if o.Boot != a.Boot {
			return errors.New("it restarted by itself, and has no record of the command")
		}
		if err := a.run(o, env, lock); err != nil {
			return fmt.Errorf("cannot run the command: %w", err)
		}
	}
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

func (a *Agent) run(o link.Reboot, env []string, lock *os.File) error {
	if err := os.Remove(a.path(statusFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	output, err := os.OpenFile(a.path(outputFile), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	if err := durable.WriteFile(a.path(idFile), strconv.AppendInt(nil, o.ID, 10), 0o600); err != nil {
		return err
	}
	// A daemon that the command starts must not inherit the lock.
	cmd := exec.Command("/bin/sh", "-c", `/bin/sh -c "$1" 3<&-; echo $? >"$2"`, "sh", o.Command, a.path(statusFile))
	cmd.Dir = "/"
	cmd.Env = env
	cmd.Stdout, cmd.Stderr = output, output
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	return nil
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
