package pbs

import "github.com/torsion-hpc/torsion/runtime/job"

// WaitingComment is the comment that qstat shows for a job that waits.
func WaitingComment(why job.Reason) string { return "Not Running: " + why.String() }
