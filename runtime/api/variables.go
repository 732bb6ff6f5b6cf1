package api

// A job that has Slurm's variables has these in place of PBS_JOBID and PBS_JOBCOOKIE.
const (
	JobVariable    = "TORSION_JOB_ID"
	CookieVariable = "TORSION_JOB_COOKIE"
)
