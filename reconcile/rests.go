package reconcile

import (
	"time"

	"github.com/cenkalti/backoff/v5"
)

// maxRest is the longest that a failing host is left alone, unless the interval is longer.
const maxRest = 10 * time.Minute

// restingHosts spaces out the tries on hosts that keep failing.
type restingHosts struct {
	interval time.Duration
	rests    map[string]rest
}

type rest struct {
	lengths backoff.ExponentialBackOff
	until   time.Time
}

func (b *restingHosts) resting(name string, now time.Time) bool {
	return now.Before(b.rests[name].until)
}

// record takes the hosts that failed in the pass that began at the given time. The first failure costs no rest
// beyond the interval, and each further one doubles the wait.
func (b *restingHosts) record(failed []string, began, now time.Time) {
	rests := map[string]rest{}
	for _, name := range failed {
		r, failedBefore := b.rests[name]
		if !failedBefore {
			r.lengths = backoff.ExponentialBackOff{InitialInterval: b.interval, Multiplier: 2, MaxInterval: max(b.interval, maxRest)}
		}
		if !b.resting(name, began) {
			r.until = now.Add(r.lengths.NextBackOff())
		}
		rests[name] = r
	}
	b.rests = rests
}
