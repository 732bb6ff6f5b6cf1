package provision

import (
	"context"
	_ "embed" // the scripts
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

var (
	//go:embed links.sh
	linksScript string
	//go:embed prune.sh
	pruneScript string
)

// rejoinPatience is longer than a mom waits between two tries.
const rejoinPatience = 8 * time.Second

// Cluster is what a change needs from beyond its host.
type Cluster struct {
	// Files become the first revision of a server without a store.
	Files map[string][]byte
	// Enrol certifies the host's key.
	Enrol func(context.Context, api.Enrolment) (api.Credentials, error)
	// Seat certifies the key of a new member of the heads' store, and makes its place there.
	Seat func(context.Context, api.Enrolment) (quorum.Seat, api.Credentials, error)
	// Moves is a server that moves the state as it starts, which can take long.
	Moves bool
	// Await returns once the daemon is seen to work: the server answers, or the mom has joined it.
	Await func(context.Context) error
	// Patience is how long a daemon has for that.
	Patience time.Duration
	// Doing is told of each stage.
	Doing func(stage string)
}

// StartError is a daemon, or its program, that did not come up.
type StartError struct {
	Unit  Unit
	Cause error
	// Restored is whether the host got its earlier program and units back, and they work.
	Restored bool
}

func (e *StartError) Error() string {
	text := fmt.Sprintf("%s did not come up: %v", e.Unit, e.Cause)
	if e.Restored {
		text += "; rolled back"
	}
	return text
}

// maker takes the steps of a change.
type maker struct {
	*Change
	Cluster
	conn    *remote.Conn
	files   files
	systemd manager
}

// Make takes the steps. If the daemon then fails to come up, the host gets back what it ran before.
func (c *Change) Make(ctx context.Context, conn *remote.Conn, cluster Cluster) error {
	if c.has(Rejoin, "") {
		cluster.Doing("waiting for its mom")
		c = c.afterWaiting(ctx, cluster)
	}
	if len(c.Steps) == 0 {
		return nil
	}
	m := &maker{Change: c, Cluster: cluster, conn: conn}
	if err := withFiles(ctx, conn, func(f files) error { return m.stage(ctx, f) }); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// From here on an interrupt waits, or it could leave a daemon that does not work in place.
	ctx = context.WithoutCancel(ctx)
	var err error
	if m.systemd, err = dialSystemd(conn); err != nil {
		return err
	}
	defer m.systemd.Close()
	if m.Moves {
		m.systemd.timeout = moveTimeout
	}
	return withFiles(ctx, conn, func(f files) error {
		m.files = f
		return m.switchOver(ctx)
	})
}

// afterWaiting is the change without its Rejoin: either the mom came, or it starts afresh.
func (c *Change) afterWaiting(ctx context.Context, cluster Cluster) *Change {
	rest := *c
	rest.Steps = slices.DeleteFunc(slices.Clone(c.Steps), func(s Step) bool { return s.Action == Rejoin })
	ctx, cancel := context.WithTimeout(ctx, rejoinPatience)
	defer cancel()
	if cluster.Await(ctx) != nil {
		rest.add(Enrol, "", "")
		rest.add(Restart, string(Mom), "")
	}
	return &rest
}

// stage does what no running daemon notices.
func (m *maker) stage(ctx context.Context, f files) error {
	if !m.before.Member.equal(m.role.Member) {
		record, _ := json.Marshal(memberRecord{recordVersion, m.role.Member}) // strings and a number
		if err := f.write(memberFile, record); err != nil {
			return err
		}
	}
	if m.restarts() {
		if err := f.write(path.Join(pendingDir, string(m.daemon)), nil); err != nil {
			return err
		}
	}
	for _, p := range m.installs() {
		m.Doing("uploading " + string(p))
		if err := f.upload(ctx, m.release, p); err != nil {
			return err
		}
	}
	if m.has(Write, etcdDir) {
		if err := f.writeSecrets(m.role.Etcd); err != nil {
			return err
		}
	}
	if m.has(Write, configDir) {
		return f.seedConfig(m.Files)
	}
	if m.has(Restrict, configDir) {
		return f.closeConfig()
	}
	return nil
}

func (m *maker) installs() []Program {
	return slices.DeleteFunc(slices.Clone(allPrograms), func(p Program) bool { return !m.has(Install, string(p)) })
}

func (m *maker) switchOver(ctx context.Context) error {
	err := m.activate(ctx)
	var failure *StartError
	if errors.As(err, &failure) && m.before.Running(m.daemon) && m.replacesWorkingParts() {
		m.Doing("rolling back")
		if err := m.restore(ctx); err != nil {
			return fmt.Errorf("%w; rolling back failed too: %w", failure, err)
		}
		failure.Restored = true
	}
	if err != nil && (failure == nil || !failure.Restored) {
		return err
	}
	_ = m.files.Remove(path.Join(pendingDir, string(m.daemon))) // there only if the daemon had to restart
	if err != nil {
		return err
	}
	return errors.Join(m.linkManual(ctx), m.installLibraries(ctx), m.prune(ctx))
}

// prune removes what only a rollback would have needed.
func (m *maker) prune(ctx context.Context) (err error) {
	if m.before.units[m.daemon].text != "" && len(m.installs()) > 0 {
		_, err = m.conn.Script(ctx, pruneScript, binDir, releasesDir, earlierReleasesDir)
	}
	for file := range m.before.secrets {
		if m.daemon == Server && !slices.Contains(m.role.Etcd.flags(), file) {
			err = errors.Join(err, m.files.Remove(file))
		}
	}
	return err
}

func (m *maker) activate(ctx context.Context) error {
	if m.has(Uninstall, string(Server)) {
		if err := m.dropServer(ctx); err != nil {
			return err
		}
	}
	relink := m.installs()
	if (len(m.before.unlinked) > 0 || m.changesSlurmLinks()) && m.daemon == Mom && !slices.Contains(relink, Node) {
		relink = append(relink, Node)
	}
	for _, p := range relink {
		if err := m.link(ctx, m.release.path(p)); err != nil {
			return m.failed(m.daemon, err)
		}
	}
	if err := m.writeUnits(ctx, m.role.unitText); err != nil {
		return err
	}
	if err := m.configureLogind(ctx); err != nil {
		return err
	}
	if m.has(Enrol, "") {
		m.Doing("enrolling")
		if err := m.enrol(ctx); err != nil {
			return err
		}
	}
	if m.has(Join, theStore) {
		if err := m.takeSeat(ctx); err != nil {
			return err
		}
	}
	if m.has(Start, string(Jobs)) {
		if err := m.systemd.run(ctx, m.systemd.StartUnitContext, Jobs); err != nil {
			return m.failed(Jobs, m.explain(ctx, Jobs, err))
		}
	}
	if m.restarts() {
		m.Doing("starting " + string(m.daemon))
		if err := m.restart(ctx); err != nil {
			return m.failed(m.daemon, err)
		}
	}
	return nil
}

// failed blames the unit, unless it is the connection that broke.
func (m *maker) failed(u Unit, cause error) error {
	if !m.systemd.Connected() {
		return fmt.Errorf("SSH connection lost while starting %s", u)
	}
	return &StartError{Unit: u, Cause: cause}
}

func (m *maker) link(ctx context.Context, target string) error {
	links, err := m.conn.Script(ctx, linksScript, binDir, releasesDir, earlierReleasesDir, target, m.role.slurmSwitch())
	if err != nil {
		return err
	}
	m.files.noteWritten(strings.Fields(links)...)
	return m.files.restoreLabels(ctx)
}

func (m *maker) writeUnits(ctx context.Context, text func(Unit) string) error {
	var touched []string
	for _, u := range []Unit{Store, Server, Jobs, Mom} {
		if m.has(Write, u.service()) && text(u) != "" {
			if err := m.files.write(u.file(), []byte(text(u))); err != nil {
				return err
			}
		} else if !m.has(Enable, string(u)) {
			continue
		}
		touched = append(touched, u.service())
	}
	if touched == nil {
		return nil
	}
	if err := m.files.restoreLabels(ctx); err != nil {
		return err
	}
	if _, _, err := m.systemd.EnableUnitFilesContext(ctx, touched, false, true); err != nil {
		return fmt.Errorf("enable %s: %w", strings.Join(touched, " and "), err)
	}
	if err := m.systemd.ReloadContext(ctx); err != nil {
		return fmt.Errorf("reload systemd: %w", err)
	}
	return nil
}

func (m *maker) enrol(ctx context.Context) error {
	key, err := m.conn.Script(ctx, `"$1" mom-key --state "$2"`, Node.link(), momState)
	if err != nil {
		return m.failed(Mom, fmt.Errorf("make the host's key: %w", err))
	}
	credentials, err := m.Enrol(ctx, api.Enrolment{PublicKey: key})
	if err != nil {
		return fmt.Errorf("get a certificate: %w", err)
	}
	text, _ := json.Marshal(credentials) // two strings
	if _, err := m.conn.Run(ctx, text, Node.link(), "mom-credentials", "--state", momState); err != nil {
		return fmt.Errorf("install the certificate: %w", err)
	}
	return nil
}
