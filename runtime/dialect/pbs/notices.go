package pbs

import (
	"fmt"
	"math"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// RunWording is how TORQUE's mom speaks to a user. Scripts search job output for these words.
type RunWording struct{}

// Notice is a line for the job's standard error.
func (RunWording) Notice(text string) string { return "=>> PBS: " + text }

// OverMem is the reason for ending a job at its limit of memory. Sizes are bytes.
func (RunWording) OverMem(used, limit int64) string {
	return fmt.Sprintf("mem job total %d kb exceeded limit %d kb", used>>10, limit>>10)
}

// OverVMem is the same for address space.
func (RunWording) OverVMem(used, limit int64) string {
	return fmt.Sprintf("vmem job total %d kb exceeded limit %d kb", used>>10, limit>>10)
}

// OverFileSize is the same for the size of a file.
func (RunWording) OverFileSize(limit int64) string {
	return fmt.Sprintf("file size %d kb exceeded limit %[1]d kb", limit>>10)
}

// OverCPUTime is the same for the job's processor time.
func (RunWording) OverCPUTime(used, limit time.Duration) string {
	return fmt.Sprintf("cput %.0f exceeded limit %d", math.Ceil(used.Seconds()), limit/time.Second)
}

// OverProcessCPUTime is the same for the processor time of one process.
func (RunWording) OverProcessCPUTime(limit time.Duration) string {
	return fmt.Sprintf("pcput %d exceeded limit %[1]d", limit/time.Second)
}

// OverWalltime is the same for walltime.
func (RunWording) OverWalltime(used, limit time.Duration) string {
	return fmt.Sprintf("walltime %d exceeded limit %d", used/time.Second, limit/time.Second)
}

// AskForMem tells a user how a job asks for memory.
func (RunWording) AskForMem() string { return "ask for it with -l mem=" }

// ExitStatus is the number for an end, as the caller of a task or a terminal gets it.
func (RunWording) ExitStatus(e job.Exit) int { return ExitStatus(e) }
