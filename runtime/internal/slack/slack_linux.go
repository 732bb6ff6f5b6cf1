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

// Suspend gives the calling goroutine's thread the usual slack, so that a process which it starts does not inherit more.
func Suspend() (resume func()) {
	runtime.LockOSThread()
	own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err != nil {
		return runtime.UnlockOSThread
	}
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(usualSlack), 0, 0, 0) // any value is accepted
	return func() {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(own), 0, 0, 0)
		runtime.UnlockOSThread()
	}
}
