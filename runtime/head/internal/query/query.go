// Package query answers questions about a state.View: listings, counts, why a job waits,
// when it will start, and what a configuration would do. It changes nothing, and runs in
// the goroutine of whoever asks, so that the writer pays for no reader.
package query

import "time"

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
