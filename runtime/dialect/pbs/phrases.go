package pbs

import (
	"fmt"
	"math"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// These are TORQUE's own phrases, which sites' scripts look for in tracejob and in a job's comment.

// JobRun begins the event of a start.
func JobRun(execHost string) string { return "Job Run on " + execHost }

// JobStarted is the comment of a job that has started.
func JobStarted(at time.Time) string { return at.Format("Job started on Mon Jan 02 at 15:04") }

// JobDeleted tells of a deletion by user@host.
func JobDeleted(by string) string { return "Job deleted at request of " + by }

// DeletedByDependency tells of a job whose dependency on another can never be met.
func DeletedByDependency(on string) string {
	return "Job deleted as result of dependency on job " + on
}

// JobEnded is the event of an attempt's end.
func JobEnded(exit job.Exit, used job.Usage) string {
	return fmt.Sprintf("Exit_status=%d resources_used.cput=%s resources_used.mem=%dkb resources_used.walltime=%s",
		ExitStatus(exit), resource.Seconds(used.CPU), used.Mem>>10, resource.Seconds(used.Wall))
}

// OverCPUTime tells of a job that has passed its cput, which is in seconds.
func OverCPUTime(used time.Duration, limit int64) string {
	return fmt.Sprintf("cput %.0f exceeded limit %d", math.Ceil(used.Seconds()), limit)
}

// OverVirtualMemory tells of a job that has passed its vmem. Both are in bytes.
func OverVirtualMemory(used, limit int64) string {
	return fmt.Sprintf("vmem job total %d kb exceeded limit %d kb", used>>10, limit>>10)
}
