package provision

import (
	"context"
	_ "embed" // the script
	"path"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed uninstall.sh
var uninstallScript string

// Remove stops the daemons, kills the jobs, and takes all of Torsion off a host.
// undelivered says that jobs' output stays there, in UndeliveredDir.
func Remove(ctx context.Context, c *remote.Conn, server bool) (undelivered bool, err error) {
	// First, since without the program the rules would refuse every user.
	if err := removeLoginRules(ctx, c); err != nil {
		return false, err
	}
	systemd, err := dialSystemd(c)
	if err != nil {
		return false, err
	}
	defer systemd.Close()
	paths := []string{binDir, releasesDir, earlierReleasesDir, stateDir, pendingDir}
	if server {
		paths = append(paths, configDir)
	}
	for _, u := range []Unit{Server, Store, Mom, Jobs} {
		if u == Jobs {
			// Without its program, stopping the unit still kills the jobs, only less gently.
			_, _ = c.Run(ctx, nil, Node.link(), "mom-purge", "--state", momState)
		}
		if err := systemd.stop(ctx, u); err != nil {
			return false, err
		}
		paths = append(paths, u.traces()...)
	}
	if err := runLogindScript(ctx, c, "remove"); err != nil {
		return false, err
	}
	if undelivered, err = keepUndelivered(ctx, c); err != nil {
		return false, err
	}
	if err := unlinkManual(ctx, c); err != nil {
		return undelivered, err
	}
	if err := removeLibraries(ctx, c); err != nil {
		return undelivered, err
	}
	if _, err := c.Script(ctx, uninstallScript, paths...); err != nil {
		return undelivered, err
	}
	return undelivered, systemd.ReloadContext(ctx)
}

// traces is the files that there are because of the unit.
func (u Unit) traces() []string {
	return []string{path.Join(unitDir, "multi-user.target.wants", u.service()), u.file(), u.file() + ".d", "/run/" + string(u)}
}

// dropServer ends a host's time as a server. Its state folder stays, with the accounting files.
func (m *maker) dropServer(ctx context.Context) error {
	if err := m.systemd.stop(ctx, Server); err != nil {
		return err
	}
	if _, err := m.conn.Script(ctx, `rm -rf "$@"`, append(Server.traces(), etcdDir, configDir)...); err != nil {
		return err
	}
	return m.systemd.ReloadContext(ctx)
}
