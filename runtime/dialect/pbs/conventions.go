// Package pbs turns the words of TORQUE and PBS into values and back. It has what the server and
// the nodes need, and stays light; the packages below it have what only commands and routes do.
package pbs

import (
	"path"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Conventions are those of a job that came in by qsub.
type Conventions struct{}

// OutputName is name.o7 or name.e7. A long name is cut, so that the whole fits in a file's name, with an element's suffix too.
func (Conventions) OutputName(j *job.Job, stream job.Stream) string {
	extension := ".o"
	if stream == job.StandardError {
		extension = ".e"
	}
	// A job's name may have slashes, or nothing else.
	name := path.Base("./" + strings.TrimRight(j.BaseName(), "/"))
	extension += strconv.FormatInt(j.ID.Number(), 10)
	room := maxFileName - len(extension)
	if j.ID != job.NewID(j.ID.Number()) {
		room -= len("-" + strconv.Itoa(idset.MaxID))
	}
	if len(name) > room {
		name = strings.ToValidUTF8(name[:room], "")
	}
	return name + extension
}

// maxFileName is the most bytes that Linux allows.
const maxFileName = 255

// OutputSuffix is -2 for element 2, unless the path has a place for the index.
func (Conventions) OutputSuffix(j *job.Job, path string) string {
	if index, ok := j.ID.Index(); ok && !strings.Contains(strings.TrimPrefix(path, j.WorkDir+"/"), job.IndexTag) {
		return "-" + strconv.Itoa(index)
	}
	return ""
}

// ExpandPath replaces $NAME and ${NAME}, such as $PBS_JOBID, and ^array_index^. Other text, and unknown names, stay as they are.
func (Conventions) ExpandPath(j *job.Job, text string, variables func() map[string]string) string {
	// The submit folder was never typed, so a $ in its name is only a character.
	typed := strings.TrimPrefix(text, j.WorkDir+"/")
	folder := text[:len(text)-len(typed)]
	if index, ok := j.ID.Index(); ok {
		typed = strings.ReplaceAll(typed, job.IndexTag, strconv.Itoa(index))
	}
	if !strings.Contains(typed, "$") {
		return folder + typed
	}
	return folder + expand(typed, variables())
}

func expand(text string, variables map[string]string) string {
	pieces := strings.Split(text, "$")
	for i := 1; i < len(pieces); i++ {
		name, rest := cutVariable(pieces[i])
		if value, set := variables[name]; set {
			pieces[i] = value + rest
		} else {
			pieces[i] = "$" + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}

// cutVariable takes NAME or {NAME} off the front of what follows a $.
func cutVariable(text string) (name, rest string) {
	if inside, after, closed := strings.Cut(text, "}"); closed && text[0] == '{' {
		return inside[1:], after
	}
	rest = strings.TrimLeft(text, "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")
	return text[:len(text)-len(rest)], rest
}
