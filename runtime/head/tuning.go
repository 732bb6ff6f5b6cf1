package head

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/slack"
)

// gcPercent is half of Go's, since most of a large server's heap is jobs that stay.
// With Go's own, the heap would reach a third more before each collection.
const gcPercent = 50

// ballastSize is heap that is never touched, and so takes no memory itself. It gives a small server 4 MB more
// between collections. Without it, a job of test/bench/workload takes a quarter more of the server's processor time.
const ballastSize = 8 << 20

// tuneRuntime fits Go's runtime to a server, until undone.
func tuneRuntime() (undo func()) {
	slack.Allow(time.Millisecond)
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(gcPercent)
	ballast := make([]byte, ballastSize)
	return func() {
		runtime.KeepAlive(ballast)
		debug.SetGCPercent(before)
	}
}
