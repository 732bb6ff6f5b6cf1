package request

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/internal/filestate"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// elementsSeen is how many of an array's elements have their files looked at. The last are those that end last.
const elementsSeen = 128

// NoteEarlierOutput records the output files as they are now, so that the job replaces them even if they were written
// a moment ago. A path is tried here whichever host it names: a state that is not the real file's matches nothing.
// Call Locate first.
func (r *Request) NoteEarlierOutput() {
	var files []string
	for _, path := range slices.Compact([]string{r.Stdout.Path, r.Stderr.Path}) {
		switch {
		case path == "" || path == os.DevNull || strings.HasSuffix(path, "/"): // a default name has the job's own number
		case r.Indices.IsZero():
			files = append(files, r.outputFile(job.NewID(0), path))
		default:
			files = append(files, r.elementFiles(path)...)
		}
	}
	r.EarlierOutput = filestate.Recent(files)
}

func (r *Request) elementFiles(path string) []string {
	last := r.Indices.Minus(r.Indices.Lowest(max(0, r.Indices.Len()-elementsSeen)))
	var files []string
	for index := range last.All() {
		files = append(files, r.outputFile(job.NewID(0).Element(index), path))
	}
	return files
}

// outputFile is the file that a path stands for, as far as that is known before the job runs.
func (r *Request) outputFile(id job.ID, path string) string {
	j := &job.Job{ID: id, WorkDir: r.WorkDir}
	variables := func() map[string]string {
		known := map[string]string{}
		for _, v := range r.Variables {
			name, value, _ := strings.Cut(string(v), "=")
			known[name] = value
		}
		for _, name := range []string{"HOME", "USER", "LOGNAME"} {
			known[name] = os.Getenv(name)
		}
		known["PBS_O_WORKDIR"] = r.WorkDir
		known["PBS_O_INITDIR"] = r.InitDir
		known["PBS_JOBNAME"] = r.Name
		if index, isElement := id.Index(); isElement {
			known["PBS_ARRAYID"] = strconv.Itoa(index)
			known["PBS_ARRAY_INDEX"] = strconv.Itoa(index)
			known["PBS_JOBNAME"] += "-" + strconv.Itoa(index)
		}
		return known
	}
	var conventions pbs.Conventions
	return conventions.ExpandPath(j, path, variables) + conventions.OutputSuffix(j, path)
}
