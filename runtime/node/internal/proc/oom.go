package proc

const oomScore = "/proc/self/oom_score_adj"

// BecomeFirstToKill has the kernel kill this process, and those it starts meanwhile, before any ordinary process
// when memory runs out. If the caller is root they cannot undo that. restore reports a failure of either change.
func BecomeFirstToKill() (restore func() error) {
	usual := ReadFile(oomScore)
	err := WriteFile(oomScore, "1000")
	return func() error {
		if err != nil {
			return err
		}
		return WriteFile(oomScore, string(usual))
	}
}

// OOMKills counts the processes that the kernel has killed for lack of memory, anywhere on the host.
func OOMKills() int64 { return Field(ReadFile("/proc/vmstat"), "oom_kill") }

// OwnPeak is the most resident memory that this process has had, in bytes.
func OwnPeak() int64 { return Field(ReadFile("/proc/self/status"), "VmHWM:") << 10 }

// MakeFirstToKill is BecomeFirstToKill for another process, and for good.
func MakeFirstToKill(pid int) error {
	return WriteFile(file(pid, "oom_score_adj"), "1000")
}
