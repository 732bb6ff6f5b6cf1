package provision

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// StageRestore puts on a server host what LoadBackup needs. No running daemon notices.
func StageRestore(ctx context.Context, c *remote.Conn, role Role, r *Release) error {
	return withFiles(ctx, c, func(f files) error {
		// Jobs' owners must be able to pass through it, and load-backup would close it with the server's folder.
		if err := cmp.Or(f.makeDir(stateDir), f.Chmod(stateDir, 0o755)); err != nil {
			return err
		}
		if err := f.upload(ctx, r, Admin); err != nil {
			return err
		}
		return f.writeSecrets(role.Etcd)
	})
}

// LoadBackup makes a backup the state of a host's stopped server. The flags are those of torsion load-backup,
// and so is the output.
func LoadBackup(ctx context.Context, c *remote.Conn, role Role, r *Release, backup io.Reader, flags ...string) (string, error) {
	command := append([]string{r.path(Admin), "load-backup", "--state", serverState}, role.Etcd.flags()...)
	return c.Feed(ctx, backup, append(command, flags...)...)
}

// SetServer starts or stops a host's server.
func SetServer(ctx context.Context, c *remote.Conn, running bool) error {
	systemd, err := dialSystemd(c)
	if err != nil {
		return err
	}
	defer systemd.Close()
	if !running {
		return systemd.stop(ctx, Server)
	}
	if err := systemd.run(ctx, systemd.StartUnitContext, Server); err != nil {
		return fmt.Errorf("start %s: %w", Server, err)
	}
	return nil
}
