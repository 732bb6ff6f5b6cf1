package delivery

import (
	"context"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// A job's output replaces a file that has not changed since the job was submitted, and is added to any other.
// Clocks and file times are too inexact to tell a file written just before a short job from one that the job wrote,
// so the mom looks at the file before the start. It is replaced only if it is still the same at the end.
// Where the clocks cannot prove the file older than the job, the server says whether another job has delivered to it.

const (
	// lookWait is the longest that the look delays a start.
	lookWait = 3 * time.Second
	// instant is the most by which a job's age is doubted in favour of replacing a file.
	instant = 250 * time.Millisecond
)

// DateSubmission works out when the job of a start that has just been read was submitted.
// The start may have lain unread for long, as while the mom was paused.
func DateSubmission(o *runfolder.Order) {
	var transit time.Duration
	if o.Sent != 0 {
		transit = max(0, time.Duration(link.Now()-o.Sent))
	}
	o.Transit = min(transit, instant)
	o.Submitted = time.Now().Add(o.Transit - transit - waited(o.Start))
}

// waited is how long the job had existed when the start was sent, by the server's clock. That can be long after
// the attempt began, since the first node waits for the others. The first release sends no Age.
func waited(s link.Start) time.Duration {
	return max(0, s.Age, s.Job.Attempt.Started.Sub(s.Job.Created))
}

// LookAtOutput notes which of the job's output files are left from before it. It tries each once,
// since delivery can do without.
func (s *Service) LookAtOutput(ctx context.Context, o *runfolder.Order) {
	if o.Rank > 0 || o.Job.Interactive || o.Job.Delivered {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookWait)
	defer cancel()
	h := s.hostsFor(ctx, o)
	defer h.close()
	o.Outdated = map[string]transfer.Mark{}
	o.Outputs = map[string]link.OutputFile{}
	for _, stream := range []string{runfolder.Stdout, runfolder.Stderr} {
		direct := o.Direct(stream)
		decided := direct != "" && o.Job.Launch.Writing != job.WriteAsSite
		if decided || o.Joined(stream) != stream || direct == os.DevNull || direct != "" && o.Job.Attempt.Number > 1 {
			continue
		}
		host, out := "", transfer.Output{Path: []byte(direct)}
		if direct == "" {
			host, out, _ = h.target(stream, o.Path(stream))
		}
		p, err := h.peer(host)
		if err != nil {
			continue
		}
		stop := context.AfterFunc(ctx, p.Close)
		jobAge := time.Since(o.Submitted)
		found, path, err := p.Look(out)
		if !stop() || err != nil {
			h.close()
			continue
		}
		file := link.OutputFile{ID: fileID(path)}
		o.Outdated[stream] = transfer.Mark{}
		if found.Size > 0 && predates(found, jobAge) {
			o.Outdated[stream] = found.Mark
			greatestAge := time.Since(o.Submitted) + o.Transit
			if found.Age-found.Tick() <= greatestAge {
				file.Seen = greatestAge
			}
		}
		if filepath.Base(path) != o.DefaultName(stream) { // which has the job's own number
			o.Outputs[stream] = file
		}
	}
}

func fileID(path string) link.FileID {
	sum := fnv.New64a()
	sum.Write([]byte(path))
	return link.FileID(sum.Sum64())
}

// Outputs is what a progress at that stage tells the server of the job's files. The order may be nil.
func Outputs(o *runfolder.Order, stage job.Stage) []link.OutputFile {
	if o == nil || stage < job.Exited {
		return nil
	}
	var files []link.OutputFile
	for _, stream := range []string{runfolder.Stdout, runfolder.Stderr} {
		if file, named := o.Outputs[stream]; named {
			files = append(files, file)
		}
	}
	return files
}

// predates reports whether a file is older than a job that has not run yet. Where the file's times are too coarse
// to tell, it is older unless another job has had time, since this one's submission, to put its output there.
func predates(file transfer.Found, jobAge time.Duration) bool {
	if (file.Age - jobAge).Abs() > file.Tick() {
		return file.Age > jobAge
	}
	return min(jobAge, file.Tick()) < instant
}

// outdated decides at the end whether a stream's file is left from before the job.
func outdated(o *runfolder.Order, end link.Progress, stream string, path job.Path, contested []link.FileID) func(transfer.Found) bool {
	if mark, looked := o.Outdated[stream]; looked && path == o.Path(stream) {
		anothers := slices.Contains(contested, o.Outputs[stream].ID)
		return func(found transfer.Found) bool { return found.Mark == mark && !anothers }
	}
	// The host was away, or qalter has named another file. In doubt the file is kept: the
	// job's age is taken after the file's, and a step of this node's clock cannot make it too short.
	return func(found transfer.Found) bool {
		jobAge := waited(o.Start) + end.Usage.Wall
		if end.Result != nil {
			jobAge += max(0, time.Since(end.Result.Time))
		}
		if !o.Submitted.IsZero() {
			jobAge = max(jobAge, time.Since(o.Submitted)+o.Transit)
		}
		// The first release's orders have no Submitted, and walltime leaves out hooks and suspensions.
		if prepared, err := os.Stat(o.Folder.File(runfolder.NodeFile)); err == nil {
			jobAge = max(jobAge, waited(o.Start)+time.Since(prepared.ModTime()))
		}
		return found.Age-found.Tick() > jobAge
	}
}
