package login

import (
	"net/netip"
	"sync"
	"time"
)

const (
	failureWindow = time.Minute
	// maxFailures is of one client in one window.
	maxFailures = 20
	// maxFailing bounds the clients that are counted. Beyond it, only maxProviderCalls limits the others.
	maxFailing = 4096
)

// failures counts failed logins through the provider, each of which may cost a call and a line in the log.
// A wrong link or cookie costs only a hash, and is not counted. The zero value is ready.
type failures struct {
	mu       sync.Mutex
	since    time.Time
	byClient map[netip.Prefix]int
}

// current needs mu.
func (f *failures) current(now time.Time) map[netip.Prefix]int {
	if now.Sub(f.since) >= failureWindow {
		f.since = now
		f.byClient = map[netip.Prefix]int{}
	}
	return f.byClient
}

func (f *failures) tooMany(client netip.Prefix, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current(now)[client] >= maxFailures
}

func (f *failures) add(client netip.Prefix, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	counts := f.current(now)
	if counts[client] > 0 || len(counts) < maxFailing {
		counts[client]++
	}
}
