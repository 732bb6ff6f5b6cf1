package provision

import (
	"context"
	_ "embed" // the script
	"errors"
	"fmt"
	"path"

	"github.com/godbus/dbus/v5"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed uninstall.sh
var uninstallScript string

// Remove stops the daemons, kills the jobs, and takes all of Torsion off a host.
func Remove(ctx context.Context, c *remote.Conn, server bool) error {
	systemd, err := dialSystemd(c)
	if err != nil {
		return err
	}
	defer systemd.Close()
	paths := []string{binDir, releasesDir, stateDir, pendingDir}
	if server {
		paths = append(paths, configDir)
	}
	for _, u := range []Unit{Server, Mom, Jobs} {
		if u == Jobs {
			// Without its program, stopping the unit still kills the jobs, only less gently.
			_, _ = c.Run(ctx, nil, Node.link(), "mom-purge", "--state", momState)
		}
		err := systemd.run(ctx, systemd.StopUnitContext, u)
		if refusal := (dbus.Error{}); err != nil && (!errors.As(err, &refusal) || refusal.Name != "org.freedesktop.systemd1.NoSuchUnit") {
			return fmt.Errorf("stop %s: %w", u, err)
		}
		_ = systemd.ResetFailedUnitContext(ctx, u.service()) // refused unless it has failed
		paths = append(paths, path.Join(unitDir, "multi-user.target.wants", u.service()), u.file(), u.file()+".d", "/run/"+string(u))
	}
	if _, err := c.Script(ctx, uninstallScript, paths...); err != nil {
		return err
	}
	return systemd.ReloadContext(ctx)
}
