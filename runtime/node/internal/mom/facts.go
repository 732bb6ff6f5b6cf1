package mom

import (
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/proc"
	"github.com/torsion-hpc/torsion/runtime/release"
)

func facts(unenforced []string) api.Facts {
	var u unix.Utsname
	_ = unix.Uname(&u) // it fails only for a bad address
	var uname []string
	for _, field := range [][]byte{u.Sysname[:], u.Nodename[:], u.Release[:], u.Version[:], u.Machine[:]} {
		uname = append(uname, unix.ByteSliceToString(field))
	}
	return api.Facts{
		Version: release.Version, Level: job.MomLevel, Uname: strings.Join(uname, " "),
		CPUs: runtime.NumCPU(), Mem: memory("MemTotal:"), Unenforced: unenforced,
	}
}

func load() api.Load {
	var s unix.Sysinfo_t
	_ = unix.Sysinfo(&s) // it fails only for a bad address
	return api.Load{Average: float64(s.Loads[0]*100>>unix.SI_LOAD_SHIFT) / 100, AvailableMem: memory("MemAvailable:")}
}

func memory(field string) int64 {
	text, _ := os.ReadFile("/proc/meminfo")
	return proc.Field(text, field) << 10
}
