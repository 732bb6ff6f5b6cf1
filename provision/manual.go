package provision

import (
	"context"
	_ "embed" // the script
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed manual.sh
var manualScript string

const (
	shareDir = "/usr/local/share"
	// manualPages is the object of the step.
	manualPages = "man pages and completions"
)

// compareManual gives them to every host that has the program torsion, with which they are installed and upgraded.
func (c *Change) compareManual() {
	if c.before.manualMissing && c.before.programs[Admin].target == c.release.path(Admin) && !c.has(Install, string(Admin)) {
		c.add(Link, manualPages, "missing")
	}
}

// linkManual comes once the daemon is up, so that a host that is rolled back keeps the pages of its release.
func (m *maker) linkManual(ctx context.Context) error {
	if !m.has(Install, string(Admin)) && !m.has(Link, manualPages) {
		return nil
	}
	written, err := m.conn.Script(ctx, manualScript, shareDir, releasesDir, m.release.path(Admin))
	if err != nil {
		return fmt.Errorf("install the %s: %w", manualPages, err)
	}
	m.files.noteWritten(strings.Fields(written)...)
	return nil
}

func unlinkManual(ctx context.Context, c *remote.Conn) error {
	_, err := c.Script(ctx, manualScript, shareDir, releasesDir)
	return err
}
