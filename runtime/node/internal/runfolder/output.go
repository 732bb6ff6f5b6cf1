package runfolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
)

// Joined is the stream into which Stdout or Stderr goes.
func (o *Order) Joined(stream string) string {
	j := o.Job
	switch {
	case j.Join == "eo":
		return Stderr
	case j.Join == "oe":
		return Stdout
	case j.Stdout == j.Stderr && !strings.HasSuffix(j.Stdout.Path, "/") && !strings.ContainsAny(j.Keep, "oe"):
		return Stdout // one would overwrite the other
	}
	return stream
}

// letter is how qsub -k calls a stream.
func letter(stream string) string { return stream[3:4] }

// Path is the job's for a stream, as it was at the start.
func (o *Order) Path(stream string) job.Path {
	if stream == Stderr {
		return o.Job.Stderr
	}
	return o.Job.Stdout
}

// Direct is the file that a stream goes straight into, or "" if it is spooled in the folder.
func (o *Order) Direct(stream string) string {
	switch {
	case o.Rank != 0 || o.Job.Interactive:
		return ""
	case strings.Contains(o.Job.Keep, letter(stream)):
		return filepath.Join(o.User.Home, o.DefaultName(stream))
	case o.Path(stream).Path == os.DevNull:
		return os.DevNull
	case o.Job.Launch.Writing != job.WriteAsSite:
		return o.ownFile(stream)
	}
	return o.InPlace[stream]
}

// Spooled lists the streams that await delivery when the attempt ends.
func (o *Order) Spooled() []string {
	var streams []string
	for _, s := range []string{Stdout, Stderr} {
		if o.Rank == 0 && !o.Job.Interactive && o.Joined(s) == s && o.Direct(s) == "" {
			streams = append(streams, s)
		}
	}
	return streams
}

// HasFiles reports whether there is anything to deliver, stage out or remove after a run.
func (o *Order) HasFiles() bool {
	return o.Rank == 0 && len(o.Spooled())+len(o.Job.StageOut)+len(o.Staged) > 0
}

func (o *Order) umask() int {
	if o.Job.Umask != nil {
		return *o.Job.Umask
	}
	return 0o077
}

// OutputMode is the permissions of new output files.
func (o *Order) OutputMode() fs.FileMode { return fs.FileMode(0o666 &^ o.umask()) }

// DefaultName is that of a stream's file if the job names only a folder.
func (o *Order) DefaultName(stream string) string {
	which := job.StandardOutput
	if stream == Stderr {
		which = job.StandardError
	}
	conventions := jobenv.FileNames(o.Job)
	name := conventions.OutputName(o.Job, which)
	if o.Job.Dialect != job.PBS { // the name is a pattern
		name = conventions.ExpandPath(o.Job, name, nil)
	}
	return name + conventions.OutputSuffix(o.Job, "")
}

// Destination is where a stream is delivered, given the job's path for it. Should that
// prove to be a folder, the file goes into it under its DefaultName, without the suffix.
func (o *Order) Destination(p job.Path) (path job.Path, suffix string) {
	suffix = jobenv.FileNames(o.Job).OutputSuffix(o.Job, p.Path)
	p.Path = o.Expand(p.Path, o.Job.WorkDir)
	return p, suffix
}

// Expand fills in the placeholders of a path, and takes a relative result as below dir.
func (o *Order) Expand(path, dir string) string {
	path = jobenv.FileNames(o.Job).ExpandPath(o.Job, path, func() map[string]string { return o.run().Environment() })
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}
