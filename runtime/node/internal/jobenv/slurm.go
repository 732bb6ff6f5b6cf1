package jobenv

import (
	"maps"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// threadVariables are PBS Pro's. A Slurm script sets OMP_NUM_THREADS itself.
func (r Run) threadVariables() (variables map[string]string, implied bool) {
	if r.Job.Dialect == job.Slurm {
		return nil, true
	}
	return r.ThreadVariables()
}

// describeJob adds the variables of the job's dialect.
func (r Run) describeJob(e Environment) {
	if r.Job.Launch.NoLogin && r.Job.InitDir != "" {
		e["PWD"] = r.Job.InitDir
	}
	if r.Job.Dialect != job.Slurm {
		if e[api.JobVariable] != "" { // it was submitted from inside a Slurm job, with all of that job's variables
			maps.DeleteFunc(e, func(name, _ string) bool {
				return slurm.DescribesJob(name) || name == api.JobVariable || name == api.CookieVariable
			})
		}
		maps.Copy(e, r.ScriptVariables())
		return
	}
	run := slurm.NodeRun{Job: r.Job, Rank: r.Rank, Cluster: r.Server, UID: int(r.User.UID), GID: int(r.GID)}
	maps.Copy(e, run.Variables())
	// Portable scripts tell the batch system by PBS_JOBID, so the commands that start tasks get other names.
	e[api.JobVariable] = r.Job.ID.On(r.Server)
	e[api.CookieVariable] = r.Cookie
	e[pbs.NodeFileVariable] = r.NodeFile
	if !r.Job.Interactive {
		e[pbs.BatchVariable] = "BATCH"
	}
}

// LastLines words the end of a Slurm job's output. It is zero for other jobs.
type LastLines = slurm.LastLines

// LastLinesOf is those of a job that has an attempt.
func LastLinesOf(j *job.Job) LastLines {
	if j.Dialect != job.Slurm {
		return LastLines{}
	}
	return LastLines{Job: slurm.RawID(j.ID), Node: j.Attempt.Parts[0].Node}
}
