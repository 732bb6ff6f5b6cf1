// Package hook turns a program of the configuration, such as a prologue or a health check, into a command line.
package hook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// StatusUnusable is how a command line exits if the hook's interpreter is missing.
const StatusUnusable = 127

// ErrUnusable marks a hook that the node cannot run.
var ErrUnusable = errors.New("cannot be run")

// Command is the words to which a hook's arguments are added. A script is first written to the
// scratch path. With skipMissing, as under torsion local, a hook whose path or secretFile does not exist gives no words and no error.
func Command(h spec.Hook, scratch string, skipMissing bool) ([]string, error) {
	var err error
	path := h.Path
	if path == "" {
		path, err = scratch, write(scratch, h.Script)
	} else if err = vet(path, h.Timeout.Std()); skipMissing && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	secret := ""
	if err == nil && h.SecretFile != "" {
		secret, err = findSecret(h.SecretFile, skipMissing)
		if skipMissing && errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if secret != "" {
		return []string{"/bin/sh", "-c", `export TORSION_SECRET_FILE="$1"; shift; exec "$0" "$@"`, path, secret}, nil
	}
	// The shell runs a script that has no #! line. And if the file system hangs, it is the
	// shell that waits, not a fork that would hold up every goroutine of the caller.
	return []string{"/bin/sh", "-c", `exec "$0" "$@"`, path}, nil
}

func write(path, script string) error {
	// A process forked meanwhile would hold the file open, and so make it unfit to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	_ = os.Remove(path)                              // an earlier run may still be reading it
	return os.WriteFile(path, []byte(script), 0o700) // it may hold secrets
}

// vet refuses a file through which another user could become the daemon's.
func vet(path string, limit time.Duration) error {
	verdict := make(chan error, 1)
	go func() {
		info, err := os.Stat(path)
		if err == nil {
			if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != 0 && owner != os.Getuid() || info.Mode()&0o022 != 0 {
				err = fmt.Errorf("%s must belong to root and be writable by nobody else", path)
			} else if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
				err = fmt.Errorf("%s is not an executable file", path)
			}
		}
		verdict <- err
	}()
	select {
	case err := <-verdict:
		return err
	case <-time.After(limit):
		return fmt.Errorf("the file system of %s does not answer", path)
	}
}
