package head

import (
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/slack"
)

const (
	// gcPercent is half of Go's, since most of a large server's heap is jobs that stay.
	gcPercent = 50
	// ballast counts as live but is never touched, so it takes no memory. It spares
	// a small server a collection every few jobs.
	ballast = 32 << 20
)

// tuneRuntime fits Go's runtime to a server, until undone.
func tuneRuntime() (undo func()) {
	slack.Allow(time.Millisecond)
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before, weight := debug.SetGCPercent(gcPercent), make([]byte, ballast)
	return func() {
		debug.SetGCPercent(before)
		runtime.KeepAlive(weight)
	}
}
