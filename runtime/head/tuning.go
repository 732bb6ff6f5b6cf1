package head

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/slack"
)

// gcPercent is half of Go's, since most of a large server's heap is jobs that stay.
// With Go's own, the heap would reach a third more before each collection.
const gcPercent = 50

// tuneRuntime fits Go's runtime to a server, until undone.
func tuneRuntime() (undo func()) {
	slack.Allow(time.Millisecond)
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(gcPercent)
	return func() { debug.SetGCPercent(before) }
}
