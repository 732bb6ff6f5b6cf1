// Package slack lets a daemon's timers run a little late. Otherwise Go's monitor thread wakes every 20 µs
// during a burst of work, and passes the work to another thread at each slow system call. For a daemon
// that works in short bursts, that is a fifth of its processor time.
package slack
