package slurm

import (
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Conventions are those of a job that came in by sbatch, or with #SBATCH lines.
type Conventions struct{}

// OutputName is slurm-7.out, or for an array the pattern of slurm-7_2.out. Both streams have the same.
func (Conventions) OutputName(j *job.Job, _ job.Stream) string {
	if _, isElement := j.ID.Index(); isElement || j.ID.IsArray() {
		return "slurm-%A_%a.out"
	}
	return "slurm-%j.out"
}

// OutputSuffix is empty, so that the elements of an array share a file whose name does not tell
// them apart. Only a name from a #PBS line has one.
func (Conventions) OutputSuffix(j *job.Job, path string) string {
	if j.Dialect == job.PBSInSlurm && path != "" && !strings.Contains(strings.TrimPrefix(path, j.InitDir), "%") {
		return pbs.Conventions{}.OutputSuffix(j, path)
	}
	return ""
}

// ExpandPath fills in a pattern for the job's script.
func (Conventions) ExpandPath(j *job.Job, path string, variables func() map[string]string) string {
	if j.Dialect == job.PBSInSlurm {
		path = pbs.Conventions{}.ExpandPath(j, path, variables)
	}
	// The job's folder was not typed as a pattern, so a % in its name is only a character.
	typed := strings.TrimPrefix(path, j.InitDir+"/")
	writer := Writer{Job: j, Step: BatchStep}
	if j.Attempt != nil {
		writer.Host = j.Attempt.Parts[0].Node
	}
	return path[:len(path)-len(typed)] + writer.Expand(typed)
}

// UsualQOS is what a job has in Slurm unless it asks for another.
const UsualQOS = "normal"

// BatchStep is the name of the step that a job's script is.
const BatchStep = "batch"

// noIndex is what Slurm puts for %a in a job that is no array.
const noIndex = "4294967294"

// maxPadding bounds the width in a pattern such as %4j.
const maxPadding = 10

// Writer is the task whose file a pattern names.
type Writer struct {
	Job  *job.Job
	Step string
	// Host is empty until the job has started, and %N then stays as it is.
	Host string
	// Node and Task count from 0 within the step.
	Node, Task int
}

// Expand fills in %j and the like. A pattern with a backslash loses it, and is otherwise taken as it stands.
func (w Writer) Expand(pattern string) string {
	if strings.Contains(pattern, `\`) {
		return strings.ReplaceAll(pattern, `\`, "")
	}
	var name strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "%")
		name.WriteString(before)
		if !found {
			return name.String()
		}
		rest := strings.TrimLeft(after, "0123456789")
		value, isNumber, known := w.placeholder(rest[:min(1, len(rest))])
		if !known {
			name.WriteByte('%')
			pattern = after
			continue
		}
		if isNumber {
			width, _ := strconv.Atoi(after[:len(after)-len(rest)]) // 0 if there is none
			name.WriteString(strings.Repeat("0", max(0, min(width, maxPadding)-len(value))))
		}
		name.WriteString(value)
		pattern = rest[1:]
	}
}

func (w Writer) placeholder(letter string) (value string, isNumber, known bool) {
	id := w.Job.ID
	switch letter {
	case "%":
		return "%", false, true
	case "A":
		return strconv.FormatInt(id.Number(), 10), true, true
	case "a":
		if index, isElement := id.Index(); isElement {
			return strconv.Itoa(index), true, true
		}
		return noIndex, true, true
	case "J":
		if w.Step != BatchStep {
			return strconv.FormatInt(RawID(id), 10) + "." + w.Step, false, true
		}
		fallthrough
	case "j":
		return strconv.FormatInt(RawID(id), 10), true, true
	case "N":
		return w.Host, false, w.Host != ""
	case "n":
		return strconv.Itoa(w.Node), true, true
	case "s":
		return w.Step, w.Step != BatchStep, true
	case "t":
		return strconv.Itoa(w.Task), true, true
	case "u":
		return w.Job.Owner, false, true
	case "x":
		return w.Job.BaseName(), false, true
	}
	return "", false, false
}
