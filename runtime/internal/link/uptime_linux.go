package link

import "golang.org/x/sys/unix"

// Now is the same for all the node's processes. Go's own monotonic clock stops while the machine is suspended.
func Now() Uptime {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &t) // every kernel that Go supports has it
	return Uptime(t.Nano())
}
