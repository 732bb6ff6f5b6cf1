package delivery

import (
	"context"
	"os"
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
// That look must prove the file older than the job, by its age or because it is as qsub saw it. In doubt the text stays.

// lookWait is the longest that the look delays a start.
const lookWait = 3 * time.Second

// DateSubmission works out when the job of a start that has just been read was submitted.
// The start may have lain unread for long, as while the mom was paused.
func DateSubmission(o *runfolder.Order) {
	var transit time.Duration
	if o.Sent != 0 {
		transit = max(0, time.Duration(link.Now()-o.Sent))
	}
	o.Submitted = time.Now().Add(-transit - waited(o.Start))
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
	defer s.parking.park(h, link.Now())
	o.Outdated = map[string]transfer.Mark{}
	for _, stream := range []string{runfolder.Stdout, runfolder.Stderr} {
		direct := o.Direct(stream)
		decided := direct != "" && o.Job.Launch.Writing != job.WriteAsSite && !o.SharesFile(stream)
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
		found, err := p.Look(out)
		if !stop() || err != nil {
			h.close()
			continue
		}
		o.Outdated[stream] = transfer.Mark{}
		// The job's age is taken after the file's, so that a slow look cannot make it too short.
		if found.OlderThan(time.Since(o.Submitted)) || slices.Contains(o.Payload.EarlierOutput, found.State) {
			o.Outdated[stream] = found.Mark
		}
	}
}

// outdated decides at the end whether a stream's file is left from before the job.
func outdated(o *runfolder.Order, end link.Progress, stream string, path job.Path) func(transfer.Found) bool {
	if mark, looked := o.Outdated[stream]; looked && path == o.Path(stream) {
		return func(found transfer.Found) bool { return found.Mark == mark }
	}
	// The host was away, or qalter has named another file. In doubt the file is kept: the
	// job's age is taken after the file's, and a step of this node's clock cannot make it too short.
	return func(found transfer.Found) bool {
		jobAge := waited(o.Start) + end.Usage.Wall
		if end.Result != nil {
			jobAge += max(0, time.Since(end.Result.Time))
		}
		if !o.Submitted.IsZero() {
			jobAge = max(jobAge, time.Since(o.Submitted))
		}
		// The first release's orders have no Submitted, and walltime leaves out hooks and suspensions.
		if prepared, err := os.Stat(o.Folder.File(runfolder.NodeFile)); err == nil {
			jobAge = max(jobAge, waited(o.Start)+time.Since(prepared.ModTime()))
		}
		return found.OlderThan(jobAge)
	}
}
