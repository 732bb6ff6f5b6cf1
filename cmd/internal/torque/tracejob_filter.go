package torque

import (
	"errors"
	"slices"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// eventFilter is what tracejob leaves out.
type eventFilter struct {
	sources map[job.Source]*bool
	types   []string
}

func declareEventFilter(c *cli.Call) *eventFilter {
	f := &eventFilter{sources: map[job.Source]*bool{
		job.FromServer:    c.Flags.BoolP("no-server", "s", false, "leave out the server's lines"),
		job.FromScheduler: c.Flags.BoolP("no-scheduler", "l", false, "leave out the scheduler's lines"),
		job.FromMom:       c.Flags.BoolP("no-mom", "m", false, "leave out the nodes' lines"),
	}}
	c.Flags.FuncP("filter", "f", "leave out the lines of a `TYPE`: job, job_usage or sched; there are none of TORQUE's other types", f.addType)
	c.Flags.BoolP("no-accounting", "a", false, "leave out the accounting files, as tracejob always does")
	c.Flags.BoolP("repeated", "z", false, "show repeated lines, as tracejob always does")
	c.Flags.UintP("repeats", "c", 0, "the `COUNT` of repeats that is too many, with no effect: no line is held back")
	return f
}

func (f *eventFilter) addType(name string) error {
	if !slices.Contains([]string{"job", "job_usage", "sched", "error", "system", "admin", "security", "debug", "debug2"}, name) {
		return errors.New("the types are job, job_usage, sched, error, system, admin, security, debug and debug2; numbers are not supported")
	}
	f.types = append(f.types, name)
	return nil
}

func (f *eventFilter) hides(e *job.Event) bool {
	hidden := f.sources[e.Source]
	return hidden != nil && *hidden || slices.Contains(f.types, logType(e))
}

// logType is the type under which TORQUE would have logged the event.
func logType(e *job.Event) string {
	switch {
	case e.Kind == job.EventEnded:
		return "job_usage"
	case e.Source == job.FromScheduler:
		return "sched"
	}
	return "job"
}
