package provision

import (
	"context"
	_ "embed" // the script
	"errors"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed accounting.sh
var accountingScript string

const (
	accountingDir     = serverState + "/accounting"
	accountingArchive = serverState + "/accounting.tgz"
	// accountingDueFile is on a server that has joined others, until it has their accounting files.
	accountingDueFile = stateDir + "/accounting-due"
)

// CopyStep is CopyAccounting in a plan.
var CopyStep = Step{Action: Copy, Object: accountingDir, Reason: "from another server"}

// NoteAccountingDue records that CopyAccounting is due, so that an interrupted apply does not forget it.
func NoteAccountingDue(ctx context.Context, c *remote.Conn) error {
	return withFiles(ctx, c, func(f files) error { return f.write(accountingDueFile, nil) })
}

// CopyAccounting gives a server the records from before it joined. It is stopped meanwhile.
func CopyAccounting(ctx context.Context, from, to *remote.Conn) error {
	if err := SetServer(ctx, to, false); err != nil {
		return err
	}
	err := fetchAccounting(ctx, from, to)
	if err == nil {
		_, err = to.Script(ctx, accountingScript, accountingDir, accountingArchive, accountingDueFile)
	}
	return errors.Join(err, SetServer(context.WithoutCancel(ctx), to, true))
}

func fetchAccounting(ctx context.Context, from, to *remote.Conn) error {
	// Status 1 is a file that grew while it was read.
	archive, err := from.Start("sh", "-c", `tar -C "$0" -czf - . || [ $? = 1 ]`, accountingDir)
	if err != nil {
		return err
	}
	defer archive.Close()
	// An archive that was cut short fails gzip's check when it is unpacked.
	_, err = to.Feed(ctx, archive, "sh", "-c", `umask 077; cat >"$0"`, accountingArchive)
	return err
}
