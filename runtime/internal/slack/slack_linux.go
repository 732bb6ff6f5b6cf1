package slack

import (
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const usualSlack = 50 * time.Microsecond

// Allow lets the kernel end the sleeps of this process, and of those it starts, that much late.
func Allow(slack time.Duration) {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0) // a build with cgo does without
}

// Punctually calls start so that the process it starts does not inherit the slack.
func Punctually(start func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(usualSlack), 0, 0, 0) // any value is accepted
		defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(own), 0, 0, 0) }()
	}
	start()
}
