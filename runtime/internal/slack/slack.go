// Package slack lets a daemon's timers run a little late. Otherwise Go's monitor thread wakes every 20 µs
// during a burst of work, and passes the work to another thread at each slow system call. Without it,
// a job of test/bench/workload takes a tenth more processor time.
package slack
