package proc

import "golang.org/x/sys/unix"

// ShunHugePages keeps transparent huge pages from this process and, from their first instruction, from those it starts.
// GODEBUG=disablethp spares only the heap: a program's variables may still take a huge page, if the linker's layout allows.
func ShunHugePages() {
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 1, 0, 0, 0) // a refusal costs only memory
}

// WithHugePages calls start so that the process it starts has the host's setting.
// The switch is the whole process's, so nothing else may be started meanwhile.
func WithHugePages(start func()) {
	_ = unix.Prctl(unix.PR_SET_THP_DISABLE, 0, 0, 0, 0) // if refused, so was ShunHugePages
	defer ShunHugePages()
	start()
}
