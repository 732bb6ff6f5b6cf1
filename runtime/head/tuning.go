package head

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/slack"
)

// Most of a large server's heap is jobs that stay, and Go would let it double between collections.
// Here it grows by half, but by no more than roomToGrow unless that is under a fifth.
const (
	mostGCPercent  = 50
	leastGCPercent = 20
	roomToGrow     = 300 << 20
)

// A small heap may grow by leastRoom, up to smallGCPercent of it. Otherwise collections
// take a quarter of the server's processor time for the jobs of test/bench/workload.
const (
	leastRoom      = 6 << 20
	smallGCPercent = 200
)

func gcPercentFor(liveBytes uint64) int {
	forLeastRoom := 100 * leastRoom / max(1, liveBytes)
	if forLeastRoom > mostGCPercent {
		return int(min(smallGCPercent, forLeastRoom))
	}
	return int(max(leastGCPercent, min(mostGCPercent, 100*roomToGrow/max(1, liveBytes))))
}

// tuneRuntime fits Go's runtime to a server, until undone.
func tuneRuntime() (undo func()) {
	slack.Allow(time.Millisecond)
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(mostGCPercent)
	ctx, stop := context.WithCancel(context.Background())
	var follower sync.WaitGroup
	follower.Go(func() { followHeap(ctx) })
	return func() {
		stop()
		follower.Wait()
		debug.SetGCPercent(before)
	}
}

func followHeap(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	percent := mostGCPercent
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		if next := gcPercentFor(live[0].Value.Uint64()); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}
