package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/capture"
)

// Trouble with a user's folders and limits is never the node's fault on the node's own word.
// The server compares it with what other nodes and other users meet.

var errNoHomes = errors.New("there are no home folders at all, as if their file system were not mounted")

// turnAway ends an attempt for something of its owner's that this node lacks.
func (a *attempt) turnAway(lack job.Lack, format string, args ...any) {
	a.conclude(job.Result{Cause: job.Postponed, Exit: job.ExitNotStarted.Exit(), Message: fmt.Sprintf(format, args...), Lacks: lack})
}

// ofOwner reports whether a shell's start may have failed for the owner's limit on processes, or for their files.
func ofOwner(err error) bool {
	var errno syscall.Errno
	var ofCgroup *fs.PathError
	return errors.As(err, &errno) && !errors.As(err, &ofCgroup)
}

// chooseDir tries the folder first, because a fork that hangs in it would stop the whole supervisor.
func (a *attempt) chooseDir() string {
	if a.Interactive && a.Launch.NoLogin { // it only holds its nodes, and each step finds its own folder
		return "/"
	}
	dir, shell, isHome := cmp.Or(a.InitDir, a.User.Home), a.Shell, a.InitDir == ""
	err := a.asUser(func() error {
		_, _ = os.Stat(shell) // the start says what is wrong with it
		if isHome {
			return checkHome(dir)
		}
		_, err := os.Stat(dir + "/.")
		return errors.Unwrap(err)
	})
	switch {
	case err == nil:
	case !isHome || errors.Is(err, capture.ErrNoAnswer):
		a.failOnPath(fmt.Errorf("cannot start in %s: %w", dir, err))
	case a.HomeOptional:
		return a.TmpDir
	case errors.Is(err, errNoHomes):
		a.turnAway(job.LacksHomes, "cannot start in %s on %s: %v", dir, a.Share.Node, err)
	default:
		a.turnAway(job.LacksOther, "cannot start in the home folder %s on %s: %v", dir, a.Share.Node, err)
	}
	return dir
}

// checkHome gives errNoHomes for a missing folder with nothing beside it. An idle automounter looks the same.
func checkHome(home string) error {
	_, err := os.Stat(home + "/.")
	if errors.Is(err, fs.ErrNotExist) {
		others, err := os.ReadDir(filepath.Dir(home))
		if len(others) == 0 && !errors.Is(err, fs.ErrPermission) {
			return errNoHomes
		}
	}
	return errors.Unwrap(err)
}

// failOnPath ends an attempt that cannot use one of the user's paths.
func (a *attempt) failOnPath(err error) {
	switch {
	case errors.Is(err, capture.ErrNoAnswer), errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.EIO), errors.Is(err, syscall.ENOTCONN):
		a.turnAway(job.LacksOther, "%v", err)
	case errors.Is(err, fs.ErrNotExist) && a.hasNoHomes():
		a.turnAway(job.LacksHomes, "%v; on %s %v", err, a.Share.Node, errNoHomes)
	default:
		a.decide(job.Rejected, job.ExitStartFailed, "%v", err)
	}
}

func (a *attempt) hasNoHomes() bool {
	home := a.User.Home
	return !a.HomeOptional && errors.Is(a.asUser(func() error { return checkHome(home) }), errNoHomes)
}
