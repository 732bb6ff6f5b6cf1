package runfolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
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

// letter is how options and file names call a stream.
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

// DefaultName is name.o7, or name.o7-2 for an element.
func (o *Order) DefaultName(stream string) string {
	return filepath.Base(strings.TrimSuffix(o.Job.Name, o.suffix())) + "." + letter(stream) + Plain(o.Job.ID)
}

// suffix is what an element adds to the array's name and paths.
func (o *Order) suffix() string {
	if index, ok := o.Job.ID.Index(); ok {
		return "-" + strconv.Itoa(index)
	}
	return ""
}

// Destination is where a stream is delivered, given the job's path for it. Should that
// prove to be a folder, the file goes into it under its DefaultName, without the suffix.
func (o *Order) Destination(p job.Path) (path job.Path, suffix string) {
	p.Path = o.Expand(p.Path, o.Job.WorkDir)
	return p, o.suffix()
}

// Expand replaces $NAME and ${NAME} in a path by the job's variables, and takes a
// relative result as below dir. Other text, and unknown names, stay as they are.
func (o *Order) Expand(path, dir string) string {
	var out strings.Builder
	// The submit folder was never typed, so a $ in its name is only a character.
	if rest, ok := strings.CutPrefix(path, o.Job.WorkDir+"/"); ok {
		out.WriteString(o.Job.WorkDir + "/")
		path = rest
	}
	if strings.Contains(path, "$") {
		path = o.Environment().expand(path)
	}
	out.WriteString(path)
	if path = out.String(); filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func (e Environment) expand(text string) string {
	pieces := strings.Split(text, "$")
	for i, piece := range pieces[1:] {
		rest := strings.TrimLeft(piece, "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")
		name := piece[:len(piece)-len(rest)]
		if inside, after, closed := strings.Cut(piece, "}"); closed && piece[0] == '{' {
			name, rest = inside[1:], after
		}
		if value, ok := e[name]; ok {
			pieces[i+1] = value + rest
		} else {
			pieces[i+1] = "$" + piece
		}
	}
	return strings.Join(pieces, "")
}
