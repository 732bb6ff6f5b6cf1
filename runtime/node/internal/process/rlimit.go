package process

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// LimitCommand is the name by which the program runs ExecLimited.
const LimitCommand = "exec-limited"

// Limits is what the kernel applies to each process. A zero field is no limit.
type Limits struct {
	FileSize, AddressSpace int64 // bytes
	CPUTime                time.Duration
}

// wrap gives the command line that runs a program under the limits.
func (l Limits) wrap(path string, args []string) (string, []string) {
	var list []string
	for resource, value := range map[int]int64{
		syscall.RLIMIT_FSIZE: l.FileSize,
		syscall.RLIMIT_AS:    l.AddressSpace,
		syscall.RLIMIT_CPU:   int64(l.CPUTime / time.Second),
	} {
		if value > 0 {
			list = append(list, fmt.Sprintf("%d=%d", resource, value))
		}
	}
	if list == nil {
		return path, args
	}
	return "/proc/self/exe", append([]string{"torsion-node", LimitCommand, strings.Join(list, ","), path}, args...)
}

// ExecLimited sets limits on this process and makes it another program, which Go cannot
// do between fork and exec. Its arguments are the limits, the program and its argv.
func ExecLimited(args []string) error {
	if len(args) < 3 {
		return errors.New("only a supervisor runs this")
	}
	debug.SetGCPercent(-1)
	limits, err := parseRlimits(args[0])
	path, pathErr := syscall.BytePtrFromString(args[1])
	argv, argvErr := syscall.SlicePtrFromStrings(args[2:])
	env, envErr := syscall.SlicePtrFromStrings(os.Environ())
	if err := errors.Join(err, pathErr, argvErr, envErr); err != nil {
		return err
	}
	_ = syscall.Exec("", nil, nil) // fails, but first puts back the limit on open files that the runtime has raised

	// The runtime's address space is larger than many a pvmem, so nothing may be allocated from here on.
	for i := range limits {
		l := &limits[i]
		if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, uintptr(l.resource), uintptr(unsafe.Pointer(&l.Rlimit)), 0, 0, 0); errno != 0 {
			return errno
		}
	}
	_, _, errno := syscall.RawSyscall(syscall.SYS_EXECVE, uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(&env[0])))
	return fmt.Errorf("%s: %w", args[1], errno)
}

type rlimit struct {
	resource int
	syscall.Rlimit
}

func parseRlimits(list string) (limits []rlimit, err error) {
	for limit := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(limit, "=")
		resource, nameErr := strconv.Atoi(name)
		value, valueErr := strconv.ParseUint(text, 10, 63)
		var old syscall.Rlimit
		if err := errors.Join(nameErr, valueErr, syscall.Getrlimit(resource, &old)); err != nil {
			return nil, err
		}
		hard := value
		if resource == syscall.RLIMIT_CPU {
			hard++ // so that XCPU, which names the cause, comes before KILL
		}
		limits = append(limits, rlimit{resource, syscall.Rlimit{Cur: min(value, old.Max), Max: min(hard, old.Max)}})
	}
	return limits, nil
}
