package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joboutput"
	"github.com/torsion-hpc/torsion/runtime/head/internal/plaintext"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// outputAtOnce is the bytes that one page shows.
	outputAtOnce = 64 << 10
	// outputPatience is how long a page waits for a node.
	outputPatience = 5 * time.Second
	// maxReadsEach is how many pages of output one user may wait for at once.
	maxReadsEach = 4
)

type outputPage struct {
	*job.Job
	FullID, File string
	Streams      []choice
	// Trouble says why there is no Text.
	Text, Trouble string
	// Extent says which part of the output it is, unless it is all.
	Extent string
	// Following is set while the page shows the end of what a running job has written.
	Following                            bool
	First, Earlier, Later, Last, Stopped string
}

// stretch is the part of a stream that a visit asks for: from an offset on, or else the end.
type stretch struct {
	api.OutputQuery
	link.ExcerptQuery
	// backwards is set if its start may be moved, since it was asked for by its end.
	backwards bool
}

func stretchOf(v visit) (s stretch, err error) {
	s.Stderr = v.FormValue("stream") == "stderr"
	s.Length = outputAtOnce
	from, before := v.FormValue("from"), v.FormValue("before")
	s.backwards = from == ""
	s.Last = from == "" && before == ""
	if s.Last {
		return s, nil
	}
	s.Offset, err = strconv.ParseInt(from+before, 10, 62)
	if err != nil || s.Offset < 0 || from != "" && before != "" {
		return s, problem{http.StatusBadRequest, "This is no place in the output."}
	}
	if s.backwards {
		s.Length = min(s.Length, s.Offset)
		s.Offset -= s.Length
	}
	return s, nil
}

func (s *Site) output(v visit) (*outputPage, error) {
	if !v.viewer.LoggedIn {
		return nil, needsLogin
	}
	wanted, err := stretchOf(v)
	if err != nil {
		return nil, err
	}
	leave, allowed := s.readers.Add(v.viewer.Caller.Name, maxReadsEach)
	if !allowed {
		return nil, problem{http.StatusTooManyRequests, fmt.Sprintf("You are waiting for %d other pages of output. This one follows in a moment.", maxReadsEach)}
	}
	defer leave()
	j, err := s.findJob(v)
	if err != nil {
		return nil, err
	}
	if !v.viewer.controls(j) {
		return nil, problem{http.StatusForbidden, "Only a job's owner, or an operator, may read its output."}
	}
	p := &outputPage{Job: j, FullID: j.ID.On(v.view.Name())}
	if hasOutput(j) {
		p.File = fileOf(j, p.FullID, wanted.Stderr)
		p.Streams = streamChoices(j, "", wanted.Stderr)
	}
	excerpt, err := s.readOutput(v, j, wanted)
	if refused, ok := errors.AsType[*api.Error](err); ok {
		p.Trouble = plaintext.Show([]byte(refused.Cause))
		return p, nil
	}
	p.show(v, wanted, excerpt)
	return p, err
}

func (s *Site) readOutput(v visit, j *job.Job, wanted stretch) (link.Excerpt, error) {
	ctx, cancel := context.WithTimeout(v.Context(), outputPatience)
	defer cancel()
	if j.Attempt != nil {
		wanted.Attempt = j.Attempt.Number
	}
	output := joboutput.Reader{Dial: s.Dial, Store: s.store, View: v.view, Caller: v.viewer.Caller}
	return output.Excerpt(ctx, j, wanted.OutputQuery, wanted.ExcerptQuery)
}

func (p *outputPage) show(v visit, wanted stretch, e link.Excerpt) {
	from, data := e.Offset, e.Data
	atEnd := e.Size != nil && from+int64(len(data)) >= *e.Size
	if wanted.backwards && from > 0 {
		skipped := plaintext.Start(data)
		from += int64(skipped)
		data = data[skipped:]
	}
	if !atEnd && (!wanted.backwards || wanted.Last) {
		data = data[:plaintext.End(data)]
	}
	to := from + int64(len(data))
	p.Text = plaintext.Show(data)
	at := func(name string, offset int64) string {
		return v.with("from", "", "before", "", name, strconv.FormatInt(offset, 10))
	}
	if from > 0 {
		p.First, p.Earlier = at("from", 0), at("before", from)
	}
	if !atEnd {
		p.Later = at("from", to)
	}
	if !wanted.Last && e.Size != nil {
		p.Last = v.with("from", "", "before", "")
	}
	p.Following = wanted.Last && atEnd && p.Phase == job.Active
	if p.Following && from > 0 {
		p.Stopped = at("from", from)
	}
	if from > 0 || !atEnd {
		p.Extent = fmt.Sprintf("Bytes %s to %s", format.Number(int(from)), format.Number(int(to)))
	}
	if p.Extent != "" && e.Size != nil {
		p.Extent += " of " + format.Size(*e.Size)
	}
}

func hasOutput(j *job.Job) bool { return j.Array == nil && !j.Interactive }

// streamChoices are links to the page of a job's output, which is at the given address.
func streamChoices(j *job.Job, page string, stderr bool) []choice {
	if j.Join == "oe" || j.Join == "eo" || j.Stdout == j.Stderr && !strings.ContainsAny(j.Keep, "oe") {
		return []choice{{"Output and errors", page + "?stream=stdout#end", page == ""}}
	}
	return []choice{{"Output", page + "?stream=stdout#end", page == "" && !stderr}, {"Errors", page + "?stream=stderr#end", page == "" && stderr}}
}

// fileOf is where a stream goes. A variable of the job's own stays as it was typed.
func fileOf(j *job.Job, fullID string, stderr bool) string {
	file, letter := joboutput.Path(j, stderr)
	if strings.Contains(j.Keep, letter) {
		return "its owner's home folder on its first node"
	}
	conventions := dialect.Of(j)
	suffix := conventions.OutputSuffix(j, file.Path)
	file.Path = conventions.ExpandPath(j, file.Path, func() map[string]string {
		return map[string]string{"PBS_JOBID": fullID, "PBS_JOBNAME": j.Name, "USER": j.Owner}
	})
	if !path.IsAbs(file.Path) && !strings.HasPrefix(file.Path, "$") {
		file.Path = j.WorkDir + "/" + file.Path
	}
	if file.Path == "/dev/null" {
		return file.Path
	}
	return file.String() + suffix
}
