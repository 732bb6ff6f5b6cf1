package job

import (
	"strconv"
	"strings"
)

// Dialect is the family of commands by which a job came in. It decides the job's variables and file names.
type Dialect string

// PBS is the dialect of qsub. It is the zero value, so a record that names none has it.
const PBS Dialect = ""

const (
	// Slurm is the dialect of sbatch, srun and salloc, and of a script with #SBATCH lines.
	Slurm Dialect = "slurm"
	// PBSInSlurm is that of a #PBS script that was given to sbatch: it has Slurm's file names and the variables of PBS.
	PBSInSlurm Dialect = "slurm+pbs"
)

// Stream is one of a job's two output streams.
type Stream int

// The streams.
const (
	StandardOutput Stream = iota
	StandardError
)

// BaseName is the job's name, without the index that Element adds to an array's.
func (j *Job) BaseName() string {
	if index, ok := j.ID.Index(); ok {
		return strings.TrimSuffix(j.Name, "-"+strconv.Itoa(index))
	}
	return j.Name
}
