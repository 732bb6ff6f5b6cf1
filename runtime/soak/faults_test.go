//go:build soak

package soak

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// longestPause has a node shown as down, but not given up: that would run its jobs again, and rightly.
const longestPause = nodeDownAfter + 2*time.Second

// fault returns when it is over.
type fault struct {
	name    string
	inflict func(*rand.Rand)
}

func upTo(r *rand.Rand, span time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(span)))
}

func oneOf[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

// daemonFaults has kills more often than the rest, since they take the least time.
func (c *cluster) daemonFaults(whose string, daemons ...*daemon) []fault {
	kill := fault{whose + " killed", func(r *rand.Rand) { oneOf(r, daemons).kill() }}
	pause := fault{whose + " paused", func(r *rand.Rand) { oneOf(r, daemons).pause(upTo(r, longestPause)) }}
	fill := fault{whose + "'s disk filled", func(r *rand.Rand) { c.fill(oneOf(r, daemons), time.Second+upTo(r, 2*time.Second)) }}
	both := fault{whose + " killed on a full disk", func(r *rand.Rand) {
		d := oneOf(r, daemons)
		time.AfterFunc(upTo(r, 2*time.Second), d.kill)
		c.fill(d, 2*time.Second)
	}}
	return []fault{kill, kill, kill, kill, pause, fill, both}
}

func (c *cluster) fill(d *daemon, span time.Duration) {
	err := d.disk.keepFull(span)
	if err != nil {
		c.Errorf("fill the disk of %s: %v", d.name, err)
	}
}

// silence pauses a node until the server has given it up. None of its scripts has begun, so each job must still run only once.
func (c *cluster) silence(m *simulatedMom) {
	m.stall(true)
	defer m.stall(false)
	for giveUp := time.Now().Add(patience); m.hasBegun(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			c.Errorf("%s is never rid of its jobs", m.name)
			return
		}
	}
	time.AfterFunc(time.Second, func() { m.stall(false) }) // from then on only the lease holds them back
	m.pause(nodeDownAfter + nodeLostAfter + 2*time.Second)
}

// startFaults runs several series of faults side by side. stop waits for those under way, and logs their numbers.
func (c *cluster) startFaults() (stop func()) {
	// The first node is the scheduler's favourite, and so is sure to be given starts. It has no other faults.
	silent, others := c.simulated[0], c.simulated[1:]
	// This is in the server's series, since a server that restarts gives a node more time.
	giveUp := fault{"simulated node given up", func(*rand.Rand) { c.silence(silent) }}
	kill := fault{"simulated mom killed", func(r *rand.Rand) { oneOf(r, others).kill() }}
	pause := fault{"simulated mom paused", func(r *rand.Rand) { oneOf(r, others).pause(upTo(r, longestPause)) }}
	series := []struct {
		faults []fault
		calm   time.Duration
	}{
		{append(c.daemonFaults("server", c.server), giveUp), *calm},
		{c.daemonFaults("real mom", c.real...), *calm / 4},
		{[]fault{kill}, *calm / 60},
		{[]fault{pause}, *calm / 60},
	}

	ctx, cancel := context.WithCancel(c.Context())
	var running sync.WaitGroup
	counts := make([]map[string]int, len(series))
	for i, s := range series {
		r := rand.New(rand.NewPCG(*seed, uint64(i+1)))
		running.Go(func() { counts[i] = inflict(ctx, r, s.faults, s.calm) })
	}
	return sync.OnceFunc(func() {
		cancel()
		running.Wait()
		for _, count := range counts {
			for _, name := range slices.Sorted(maps.Keys(count)) {
				c.Logf("%7d times: %s", count[name], name)
			}
		}
	})
}

// inflict goes through all the faults in a random order, again and again, so that even a short soak has each.
func inflict(ctx context.Context, r *rand.Rand, faults []fault, calm time.Duration) map[string]int {
	count := map[string]int{}
	for {
		for _, i := range r.Perm(len(faults)) {
			select {
			case <-ctx.Done():
				return count
			case <-time.After(upTo(r, 2*calm)):
			}
			faults[i].inflict(r)
			count[faults[i].name]++
		}
	}
}
