package reconcile

import "time"

// maxRest is the longest that a failing host is left alone, unless the interval is longer.
const maxRest = 10 * time.Minute

// backoff spaces out the tries on hosts that keep failing.
type backoff struct {
	interval time.Duration
	rests    map[string]rest
}

type rest struct {
	length time.Duration
	until  time.Time
}

func (b *backoff) resting(name string, now time.Time) bool { return now.Before(b.rests[name].until) }

// record takes the hosts that failed in the pass that began at the given time. The first failure costs no rest
// beyond the interval, and each further one doubles the wait.
func (b *backoff) record(failed []string, began, now time.Time) {
	rests := map[string]rest{}
	for _, name := range failed {
		r := b.rests[name]
		if !b.resting(name, began) {
			r.length = max(b.interval, min(2*r.length, maxRest))
			r.until = now.Add(r.length)
		}
		rests[name] = r
	}
	b.rests = rests
}
