package mom

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// deliver takes the output home and stages files out. What fails is kept, and said.
func (m *mom) deliver(r *run, p link.Progress, d link.Deliver) link.Progress {
	p.Stage = job.Finished
	if !p.HasFiles {
		return p
	}
	if r.order == nil {
		p.Undelivered = "the node cannot read its record of the job"
		return p
	}
	c := m.courier(r.unwanted, r.order)
	defer c.close()
	var failures, done []string
	var first job.Path
	var firstEnd int64
	for _, stream := range r.order.Spooled() {
		path := d.Stdout
		if stream == runfolder.Stderr {
			path = d.Stderr
		}
		path, suffix := r.order.Destination(path)
		if path.Path == os.DevNull {
			continue
		}
		to, how := c.route(path)
		out := transfer.Output{Path: []byte(to.Path), Suffix: suffix, Name: r.order.DefaultName(stream), Mode: r.order.OutputMode()}
		if first.Host == to.Host {
			out.After, out.AfterEnd = []byte(first.Path), firstEnd
		}
		if written, err := c.output(stream, to.Host, &out, d.Append); err != nil {
			failures = append(failures, fmt.Sprintf("%s for %s: %v", stream, path.Host, err))
		} else {
			firstEnd = out.Keep + out.Size
			first, done = job.Path{Host: to.Host, Path: written}, append(done, fmt.Sprintf("%s to %s (%s)", stream, written, how))
		}
	}
	p.Undelivered = strings.Join(failures, "; ")
	p.Events = slices.Clip(p.Events)
	if done != nil {
		p.Events = append(p.Events, event("delivered "+strings.Join(done, ", ")))
	}
	var spare [][]byte
	if !d.Requeued {
		var failed []error
		spare, failed = c.stageOut()
		for _, err := range failed {
			p.Events = append(p.Events, event(err.Error()))
			p.Undelivered = strings.TrimPrefix(p.Undelivered+"; "+err.Error(), "; ")
		}
	}
	if err := r.folder.Record(p); err != nil {
		m.Log.Error().Err(err).Stringer("job", r.key.Job).Msg("cannot record the delivery")
	} else if p.Undelivered != "" {
		r.folder.Sync()
	}
	m.unstage(r.order, spare...) // last, because a delivery that is not on record is made again
	return p
}

func event(text string) job.Event {
	return job.Event{Time: time.Now(), Source: job.FromMom, Text: text}
}

// output completes out with the sizes, and delivers it. With add it follows the output of earlier runs.
func (c *courier) output(stream, host string, out *transfer.Output, add bool) (written string, err error) {
	content := io.ReaderAt(strings.NewReader(""))
	if f, info, err := transfer.OpenRegular(c.order.Folder.File(stream)); err == nil {
		defer f.Close()
		content, out.Size = f, info.Size()
	} else if !errors.Is(err, fs.ErrNotExist) { // a lost attempt may not have come so far
		return "", err
	}
	err = c.at(host, func(p *transfer.Peer) (err error) {
		if add {
			if out.Keep, err = c.earlierOutput(p, stream, *out); err != nil {
				return err
			}
		}
		written, err = p.Deliver(*out, io.NewSectionReader(content, 0, out.Size))
		return err
	})
	return written, err
}

// earlierOutput is how much the earlier runs left in the stream's file. It is noted before
// anything is added, or a delivery that is cut short and repeated would count its own bytes.
func (c *courier) earlierOutput(p *transfer.Peer, stream string, out transfer.Output) (int64, error) {
	note := c.order.Folder.File(stream + ".offset")
	if text, err := os.ReadFile(note); err == nil {
		return strconv.ParseInt(string(text), 10, 64)
	}
	size, err := p.Measure(out)
	if err == nil {
		// On a full disk, output that may be doubled is better than none.
		_ = durable.WriteFile(note, strconv.AppendInt(nil, size, 10), 0o600)
	}
	return size, err
}
