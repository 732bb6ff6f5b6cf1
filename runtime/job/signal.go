package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	maxSignal   = 64
	signalNames = `NULL HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM
		STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`
)

// SignalNumber reads USR1, SIGUSR1 or 10. It gives Linux's number on amd64 and arm64, whatever this program is built for.
func SignalNumber(name string) (number int, known bool) {
	if n, err := strconv.Atoi(name); err == nil {
		return n, n >= 0 && n <= maxSignal
	}
	n := slices.Index(strings.Fields(signalNames), strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	return n, n >= 0
}

// SignalName is SIGUSR1, or the number of a signal that has no name.
func SignalName(number int) string {
	names := strings.Fields(signalNames)
	if number < 1 || number >= len(names) {
		return strconv.Itoa(number)
	}
	return "SIG" + names[number]
}

// Warning is a signal that a job gets some time before its walltime runs out.
type Warning struct {
	Signal int               `json:"signal"`
	Before resource.Duration `json:"before"`
	To     Recipients        `json:"to,omitempty"`
}

// Recipients says which of a job's processes get a signal.
type Recipients string

// The choices.
const (
	ToAll    Recipients = ""       // every process, on every node
	ToScript Recipients = "script" // the script's own process, and none that it has started
	ToTasks  Recipients = "tasks"  // the tasks that the nodes have started for the job, and their children
)

func (w Warning) check() error {
	switch {
	case w == Warning{}:
		return nil
	case w.Signal < 1 || w.Signal > maxSignal:
		return fmt.Errorf("the warning's signal %d is not between 1 and %d", w.Signal, maxSignal)
	case w.Before < 0 || w.Before > resource.MaxDuration:
		return fmt.Errorf("the warning's time is not between 0 and %s", resource.MaxDuration)
	}
	return checkChoice("the warning's recipient", string(w.To), string(ToScript), string(ToTasks))
}
