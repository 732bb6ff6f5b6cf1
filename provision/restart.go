package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const usualJoin = 3 * time.Second

// restart starts the daemon afresh and sees that it works.
func (m *maker) restart(ctx context.Context) error {
	if err := m.systemd.run(ctx, m.systemd.RestartUnitContext, m.daemon); err != nil {
		return m.explain(ctx, m.daemon, err)
	}
	started, err := m.systemd.mainPID(ctx, m.daemon)
	if err != nil {
		return err
	}
	if err := m.await(ctx); err != nil {
		return err
	}
	now, err := m.systemd.mainPID(ctx, m.daemon)
	if err == nil && (now == 0 || now != started) {
		return m.explain(ctx, m.daemon, errors.New("it ended right after its start"))
	}
	return err
}

// await gives the daemon its time, unless it is a mom that plainly has no way to the server.
func (m *maker) await(ctx context.Context) error {
	within := func(limit time.Duration) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return m.Await(ctx)
	}
	if m.daemon == Mom {
		if within(usualJoin) == nil {
			return nil
		}
		// While the servers elect a leader, all of them refuse.
		if err := CheckPath(ctx, m.conn, m.role); err != nil && !errors.Is(err, ErrRefused) {
			return err
		}
	}
	if err := within(m.Patience); err != nil {
		return m.explain(ctx, m.daemon, err)
	}
	return nil
}

// explain adds the unit's last words to an error.
func (m *maker) explain(ctx context.Context, u Unit, cause error) error {
	const lastWords = `journalctl --sync || true; journalctl -q -o cat --since=-2min -n 1 _SYSTEMD_UNIT="$1" + SYSLOG_IDENTIFIER="$2"`
	// A process that ends at once is gone before the journal can see which unit it was of.
	if log, _ := m.conn.Script(ctx, lastWords, u.service(), string(u.program())); strings.TrimSpace(log) != "" {
		return fmt.Errorf("%w; its log ends: %s", cause, strings.TrimSpace(log))
	}
	return fmt.Errorf("%w; see journalctl -u %s", cause, u)
}

// replacedProgram is the other release of a program that the daemon ran, or else that its link pointed to.
func (m *maker) replacedProgram(p Program) string {
	was, running := m.before.programs[p], m.before.units[m.daemon].running
	switch {
	case running != m.release.path(p) && isInstalled(running, p):
		return running
	case m.has(Install, string(p)) && was.target != m.release.path(p) && was.digest != "":
		return was.target
	}
	return ""
}

// replacesWorkingParts reports whether there is anything to go back to.
func (m *maker) replacesWorkingParts() bool {
	was := m.before.units[m.daemon].text
	replaced := func(p Program) bool { return m.replacedProgram(p) != "" }
	return was != "" && was != m.role.unitText(m.daemon) || slices.ContainsFunc(allPrograms, replaced)
}

// restore puts back the programs and units that the daemon ran with.
func (m *maker) restore(ctx context.Context) error {
	for _, p := range allPrograms {
		if target := m.replacedProgram(p); target != "" {
			if err := m.link(ctx, target); err != nil {
				return err
			}
		}
	}
	if err := m.writeUnits(ctx, func(u Unit) string { return m.before.units[u].text }); err != nil {
		return err
	}
	return m.restart(ctx)
}
