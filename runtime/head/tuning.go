package head

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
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

// A large heap swells for a moment during a reload or a long listing. What it has gained in the
// last swellSeconds comes out of its room, down to swollenGCPercent, so that the peak does not rise by as much.
const (
	largeHeap        = 100 * roomToGrow / mostGCPercent
	swellSeconds     = 20
	swollenGCPercent = 8
)

// gcPercentAfter takes the live bytes of each recent second, the present last.
func gcPercentAfter(recent []uint64) int {
	live := recent[len(recent)-1]
	if live < largeHeap {
		return gcPercentFor(live)
	}
	least := max(slices.Min(recent), largeHeap)
	goal := least + least*uint64(gcPercentFor(least))/100
	return max(swollenGCPercent, int(100*goal/live)-100)
}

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
	var recent []uint64
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		recent = append(recent, live[0].Value.Uint64())
		recent = recent[max(0, len(recent)-swellSeconds):]
		if next := gcPercentAfter(recent); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}
