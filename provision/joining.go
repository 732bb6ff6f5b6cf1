package provision

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// What a node that installs itself does on this machine, besides the steps of an apply.

const (
	// joiningFile is there from a join's first change to its last, so that the next finishes what one has begun.
	joiningFile = stateDir + "/joining"
	// JoinDir has the server's programs during a join. It is where programs may run.
	JoinDir = releasesDir + "/joining"
)

// JoinBegun reports whether a join of this machine has not been finished.
func JoinBegun() bool {
	_, err := os.Stat(joiningFile)
	return !errors.Is(err, fs.ErrNotExist)
}

// BeginJoin comes before the first change.
func BeginJoin(ctx context.Context, c *remote.Conn) error {
	return withFiles(ctx, c, func(f files) error { return f.write(joiningFile, nil) })
}

// EndJoin comes after the last.
func EndJoin() error { return os.Remove(joiningFile) }

// StopMom leaves the jobs running.
func StopMom(ctx context.Context, c *remote.Conn) error {
	systemd, err := dialSystemd(c)
	if err != nil {
		return err
	}
	defer systemd.Close()
	return systemd.stop(ctx, Mom)
}

// SSHUID is the user who has become root through sudo to read the host, or 0.
func (s *State) SSHUID() int { return s.login.sshUID }

// SetSSHUID says who would have, where nobody has logged in.
func (s *State) SetSSHUID(uid int) { s.login.sshUID = uid }
