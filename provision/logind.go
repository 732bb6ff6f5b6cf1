package provision

import (
	"context"
	_ "embed" // the script
	"fmt"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// logindFile sorts after a site's own files, since the last one wins. observe.sh names it too.
const logindFile = "/etc/systemd/logind.conf.d/zz-torsion.conf"

const logindText = `# Written by torsion apply, which undoes edits.
# Otherwise a user's logout deletes the shared memory of their running jobs.
[Login]
RemoveIPC=no
`

//go:embed logind.sh
var logindScript string

type logindState struct {
	text string // of logindFile
	// removesIPC is a running logind that has the setting on in spite of the file.
	removesIPC bool
}

func (c *Change) compareLogind() {
	switch have := c.before.logind; {
	case !c.role.Compute:
		if have.text != "" {
			c.add(Uninstall, logindFile, "no longer a compute node")
		}
	case have.text == "":
		c.add(Write, logindFile, "")
	case have.text != logindText:
		c.add(Write, logindFile, "differs")
	case have.removesIPC:
		c.add(Write, logindFile, "logind still has RemoveIPC=yes: it has not read the file, or a later one overrides it")
	}
}

func (m *maker) configureLogind(ctx context.Context) error {
	if m.has(Uninstall, logindFile) {
		return runLogindScript(ctx, m.conn, "remove")
	}
	if !m.has(Write, logindFile) {
		return nil
	}
	if err := m.files.write(logindFile, []byte(logindText)); err != nil {
		return err
	}
	if err := m.files.restoreLabels(ctx); err != nil {
		return err
	}
	return runLogindScript(ctx, m.conn, "reload")
}

func runLogindScript(ctx context.Context, c *remote.Conn, verb string) error {
	if _, err := c.Script(ctx, logindScript, verb, logindFile); err != nil {
		return fmt.Errorf("%s %s: %w", verb, logindFile, err)
	}
	return nil
}
