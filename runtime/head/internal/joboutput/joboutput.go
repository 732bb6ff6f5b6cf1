// Package joboutput finds a job's output for a caller, wherever it is now. It serves qcat and the dashboard.
package joboutput

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxExcerptMessage is more than any excerpt that the server asks for takes as JSON.
const maxExcerptMessage = 1 << 20

// Dialer has a host's mom open a connection, as relay.Relay.Dial does.
type Dialer func(ctx context.Context, host string, open link.Open) (net.Conn, error)

// Reader reads with a caller's rights. Its errors are those of the API.
type Reader struct {
	Dial   Dialer
	Store  store.Reader
	View   *state.View
	Caller access.Caller
}

// Check refuses what waiting for the job would not mend.
func (o Reader) Check(j *job.Job, q api.OutputQuery) error {
	switch {
	case !o.Caller.Controls(j):
		return api.Errorf(api.Unauthorized, "operation not permitted: the job is %s's", j.Owner)
	case j.Array != nil:
		first := slices.Collect(j.Array.Indices.Lowest(1).All())[0]
		return api.Errorf(api.InvalidRequest, "an array has no output of its own: name an element, such as %s", j.ID.Element(first))
	case j.Interactive:
		return api.Errorf(api.InvalidRequest, "the output of an interactive job goes to its terminal")
	case q.Offset < 0:
		return api.Errorf(api.InvalidRequest, "the offset is negative")
	}
	return nil
}

// Open returns a connection on which a mom sends the output in pieces.
func (o Reader) Open(ctx context.Context, j *job.Job, q api.OutputQuery) (net.Conn, error) {
	return o.open(ctx, j, link.Open{Output: &q})
}

// Excerpt reads one stretch of the output, and gives up when ctx ends.
func (o Reader) Excerpt(ctx context.Context, j *job.Job, q api.OutputQuery, stretch link.ExcerptQuery) (link.Excerpt, error) {
	conn, err := o.open(ctx, j, link.Open{Output: &q, Excerpt: &stretch})
	if err != nil {
		return link.Excerpt{}, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	whole := link.Excerpt{Offset: q.Offset}
	pieces := link.NewConn(conn)
	for int64(len(whole.Data)) < stretch.Length && !whole.End {
		piece, err := link.Receive[link.Excerpt](pieces, maxExcerptMessage)
		if err != nil {
			return link.Excerpt{}, api.Errorf(api.Busy, "the host that has the output does not answer")
		}
		if piece.Failure != "" {
			return link.Excerpt{}, api.Errorf(api.BadState, "%s", piece.Failure)
		}
		if piece.Size != nil {
			whole = piece
			break
		}
		whole.Data = append(whole.Data, piece.Data...)
		whole.End = piece.End
	}
	whole.Data = whole.Data[:min(int64(len(whole.Data)), stretch.Length)]
	if whole.Size == nil && whole.End {
		whole.Size = new(whole.Offset + int64(len(whole.Data)))
	}
	return whole, nil
}

func (o Reader) open(ctx context.Context, j *job.Job, open link.Open) (net.Conn, error) {
	if err := o.Check(j, *open.Output); err != nil {
		return nil, err
	}
	if j.Attempt == nil || !j.Attempt.Launched {
		return nil, api.Errorf(api.BadState, "job %s has not run", j.ID.On(o.View.Name()))
	}
	if open.Output.Attempt != j.Attempt.Number {
		open.Output.Offset = 0
	}
	open.Key = link.Key{Job: j.ID, Attempt: j.Attempt.Number}
	node := j.Attempt.Parts[0].Node
	if j.Attempt.Parts[0].Stage < job.Finished || j.Attempt.WhyUndelivered() != nil {
		return o.dial(ctx, node, open)
	}
	// A job that was deleted or lost while its node was silent has left its output there. If the
	// node has none, the file is the job's only if a run has delivered or written straight to it.
	stopped := j.Attempt.Stop != nil || j.Attempt.Result.Cause == job.Lost
	if stopped && (!j.Delivered || j.Attempt.Number > 1) {
		conn, err := o.dial(ctx, node, open)
		_, refused := errors.AsType[*api.Error](err)
		direct := strings.ContainsAny(j.Keep, "oe") || j.Stdout.Path == os.DevNull || o.View.MomOn(node).WriteInPlace || j.Launch.Writing != job.WriteAsSite
		if !refused || !j.Delivered && !direct {
			return conn, err
		}
	}
	return o.openDelivered(ctx, j, open)
}

// openDelivered reads the file where it went, so that qcat works however soon the job ends.
func (o Reader) openDelivered(ctx context.Context, j *job.Job, open link.Open) (net.Conn, error) {
	path, letter := Path(j, open.Output.Stderr)
	node := j.Attempt.Parts[0].Node
	host := o.View.MomFor(path.Host, node)
	if host == "" || strings.Contains(j.Keep, letter) {
		host = node
	}
	if o.Caller.Name != j.Owner { // the file is read with the owner's rights, and may since be a link to any other
		return nil, api.Errorf(api.BadState, "the output has been delivered to %s", path)
	}
	payload, _ := records.Environment(o.Store, j.ID) // only a path that names a variable needs it
	open.Delivered = &link.Start{Job: j, Payload: job.Payload{Variables: payload.Variables}}
	return o.dial(ctx, host, open)
}

// Path is the job's path for a stream, given any joining, and the letter by which qsub -k calls that stream.
func Path(j *job.Job, stderr bool) (path job.Path, letter string) {
	if j.Join == "eo" || j.Join != "oe" && stderr {
		return j.Stderr, "e"
	}
	return j.Stdout, "o"
}

func (o Reader) dial(ctx context.Context, host string, open link.Open) (net.Conn, error) {
	conn, err := o.Dial(ctx, host, open)
	if err != nil {
		return nil, codes.Answer(err)
	}
	return conn, nil
}
