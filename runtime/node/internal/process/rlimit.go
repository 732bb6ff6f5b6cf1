package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// LimitCommand is the name by which the program runs ExecLimited.
const LimitCommand = "exec-limited"

// Limits is what the kernel applies to each process. A zero field leaves the supervisor's own limit.
type Limits struct {
	FileSize, AddressSpace int64 // bytes
	CPUTime                time.Duration
	Nice                   int
	// Site also binds where the job has asked for more.
	Site Allowance
}

func (l Limits) list() []rlimit {
	limits := slices.Clone(l.Site.limits)
	lower := func(resource int, soft, hard int64) {
		if soft <= 0 {
			return
		}
		i := slices.IndexFunc(limits, func(r rlimit) bool { return r.resource == resource })
		if i < 0 {
			limits = append(limits, rlimit{resource, syscall.Rlimit{Cur: uint64(soft), Max: uint64(hard)}})
			return
		}
		limits[i].Max = min(limits[i].Max, uint64(hard))
		limits[i].Cur = min(limits[i].Max, uint64(soft))
	}
	lower(syscall.RLIMIT_FSIZE, l.FileSize, l.FileSize)
	lower(syscall.RLIMIT_AS, l.AddressSpace, l.AddressSpace)
	seconds := int64(l.CPUTime / time.Second)
	lower(syscall.RLIMIT_CPU, seconds, seconds+1) // so that XCPU, which names the cause, comes before KILL
	return limits
}

// wrap gives the command line that runs a program under the limits.
func (l Limits) wrap(path string, args []string) (string, []string) {
	var list []string
	for _, limit := range l.list() {
		list = append(list, fmt.Sprintf(rlimitFormat, limit.resource, limit.Cur, limit.Max))
	}
	if list == nil && l.Nice == 0 {
		return path, args
	}
	return "/proc/self/exe", append([]string{"torsion-node", LimitCommand, strconv.Itoa(l.Nice), strings.Join(list, ","), path}, args...)
}

// ExecLimited sets limits on this process and makes it another program, which Go cannot
// do between fork and exec. Its arguments are the nice value, the limits, the program and its argv.
func ExecLimited(args []string) error {
	if len(args) < 4 {
		return errors.New("only a supervisor runs this")
	}
	runtime.LockOSThread() // a nice value is a thread's
	nice, err := strconv.Atoi(args[0])
	if err := errors.Join(err, setNice(0, nice)); err != nil {
		return err
	}
	args = args[1:]
	debug.SetGCPercent(-1)
	limits, err := parseRlimits(args[0])
	path, pathErr := syscall.BytePtrFromString(args[1])
	argv, argvErr := syscall.SlicePtrFromStrings(args[2:])
	env, envErr := syscall.SlicePtrFromStrings(os.Environ())
	if err := errors.Join(err, pathErr, argvErr, envErr); err != nil {
		return err
	}
	restoreOpenFiles()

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

// setNice leaves alone a process that is nicer already.
func setNice(pid, nice int) error {
	raw, err := syscall.Getpriority(syscall.PRIO_PROCESS, pid)
	if err != nil || nice == 0 || nice <= 20-raw { // the kernel answers 20 minus the value
		return err
	}
	return syscall.Setpriority(syscall.PRIO_PROCESS, pid, nice)
}

type rlimit struct {
	resource int
	syscall.Rlimit
}

// rlimitFormat is the resource, and its soft and hard limit.
const rlimitFormat = "%d=%d:%d"

// parseRlimits gives none that is above this process's hard limit.
func parseRlimits(list string) (limits []rlimit, err error) {
	for text := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
		var l rlimit
		if _, err := fmt.Sscanf(text, rlimitFormat, &l.resource, &l.Cur, &l.Max); err != nil {
			return nil, err
		}
		var own syscall.Rlimit
		if err := syscall.Getrlimit(l.resource, &own); err != nil {
			return nil, err
		}
		l.Cur = min(l.Cur, own.Max)
		l.Max = min(l.Max, own.Max)
		limits = append(limits, l)
	}
	return limits, nil
}
