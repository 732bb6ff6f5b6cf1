package proc

import (
	"sync"
	"syscall"
)

const oomScore = "/proc/self/oom_score_adj"

// usualScore is this process's own, which it may not have been allowed to choose.
var usualScore = sync.OnceValue(func() []byte { return Append(nil, oomScore) })

// AsFirstToKill calls start so that, when memory runs out, the kernel kills the process that it starts and its
// descendants before any ordinary process, however large. If the caller is root they cannot undo that.
// The setting is the whole process's, so nothing else may be started meanwhile.
func AsFirstToKill(start func()) error {
	usual := usualScore()
	err := setScore([]byte("1000"))
	start()
	if err != nil {
		return err
	}
	return setScore(usual)
}

// setScore bypasses os.File, which would try to register the file with the poller.
func setScore(score []byte) error {
	fd, err := syscall.Open(oomScore, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, score)
	return err
}

// OOMKills counts the processes that the kernel has killed for lack of memory, anywhere on the host.
func OOMKills() int64 { return Field(Append(make([]byte, 0, 8<<10), "/proc/vmstat"), "oom_kill") }

// OwnPeak is the most resident memory that this process has had, in bytes.
func OwnPeak() int64 {
	return Field(Append(make([]byte, 0, 2<<10), "/proc/self/status"), "VmHWM:") << 10
}
