package terminal

import (
	"context"
	"os"

	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

// Screen describes the terminal that standard input is. It is nil if that is none.
func Screen() *api.Screen {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	rows, columns := size()
	return &api.Screen{Type: os.Getenv("TERM"), Rows: rows, Columns: columns}
}

// Forward passes keys and changes of size to a far terminal, and returns how to put this one back as it was.
func Forward(ctx context.Context, c *channel.Channel) (restore func()) {
	s := session{channel: c, restore: func() {}}
	s.begin(ctx)
	return s.restore
}
