package delivery

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
)

// Deliver copies the output to its destination and stages files out. What fails stays on the node, and the
// progress that it returns says so. The order may be nil.
func (s *Service) Deliver(ctx context.Context, o *runfolder.Order, p link.Progress, d link.Deliver) link.Progress {
	p.Stage = job.Finished
	if !p.HasFiles {
		return p
	}
	if o == nil {
		p.Undelivered = "the node cannot read its record of the job"
		return p
	}
	h := s.hostsFor(ctx, o)
	defer h.close()
	s.parking.resume(h)
	var failures, done []string
	p.Events = slices.Clip(p.Events)
	for _, stream := range o.Spooled() {
		path := d.Stdout
		if stream == runfolder.Stderr {
			path = d.Stderr
		}
		if expanded, _ := o.Destination(path); expanded.Path == os.DevNull {
			continue
		}
		host, out, how := h.target(stream, path)
		delivery := &transfer.Delivery{Output: out, FirstRelease: o.Submitted.IsZero()}
		if !d.Append {
			delivery.Outdated = outdated(o, p, stream, path)
		}
		if written, err := h.output(stream, host, delivery); err != nil {
			failures = append(failures, fmt.Sprintf("%s for %s: %v", stream, path.Host, err))
		} else {
			done = append(done, fmt.Sprintf("%s to %s (%s)", stream, written, how))
		}
		if delivery.Repeated > 0 {
			p.Events = append(p.Events, event(job.EventNodeWarning, fmt.Sprintf(
				"%d bytes of %s may be in its file twice: a delivery was cut short, and the same text there may be another job's", delivery.Repeated, stream)))
		}
	}
	p.Undelivered = strings.Join(failures, "; ")
	if done != nil {
		p.Events = append(p.Events, event(job.EventDelivered, strings.Join(done, ", ")))
	}
	var spare []transfer.File
	var failed []error
	if !d.Requeued {
		spare, failed = h.stageOut()
		for _, err := range failed {
			p.Events = append(p.Events, event(job.EventDeliveryFailed, err.Error()))
			p.Undelivered = strings.TrimPrefix(p.Undelivered+"; "+err.Error(), "; ")
		}
	}
	if err := o.Folder.Record(p); err != nil {
		s.Log.Error().Err(err).Stringer("job", o.Job.ID).Msg("cannot record the delivery")
	} else if p.Undelivered != "" {
		o.Folder.Sync()
	}
	// Last, because a delivery that is not on record is made again.
	p.Events = append(p.Events, s.Unstage(o, spare...)...)
	if failed == nil {
		s.RemoveTmpDir(o)
	}
	return p
}

func event(kind job.EventKind, detail string) job.Event {
	return job.Event{Time: time.Now(), Source: job.FromMom, Kind: kind, Detail: detail}
}

// target is where a stream goes, given the job's path for it, and how to say so.
func (h *hosts) target(stream string, path job.Path) (host string, out transfer.Output, how string) {
	path, suffix := h.order.Destination(path)
	to, how := h.route(path)
	return to.Host, transfer.Output{Path: []byte(to.Path), Suffix: suffix, Name: h.order.DefaultName(stream), Mode: h.order.OutputMode()}, how
}

// output completes the delivery with the spooled stream and what earlier tries have noted, and makes it.
func (h *hosts) output(stream, host string, d *transfer.Delivery) (written string, err error) {
	d.Content = io.NewSectionReader(strings.NewReader(""), 0, 0)
	if f, info, err := transfer.OpenRegular(h.order.Folder.File(stream)); err == nil {
		defer f.Close()
		d.Content = io.NewSectionReader(f, 0, info.Size())
	} else if !errors.Is(err, fs.ErrNotExist) { // a lost attempt may not have come so far
		return "", err
	}
	notes := h.order.Folder.File(stream + ".offset")
	d.ID = fmt.Sprintf("%.8x", sha256.Sum256([]byte(h.order.Cookie+notes)))
	d.Begun = lastPosition(notes)
	d.Note = func(at transfer.Position) {
		_ = notePosition(notes, at) // on a full disk, output that may be doubled is better than none
	}
	err = h.at(host, func(p *transfer.Peer) (err error) {
		written, err = p.Deliver(d)
		return err
	})
	return written, err
}

// notePosition adds a line with the offsets in the file and in the stream.
func notePosition(notes string, at transfer.Position) error {
	f, err := os.OpenFile(notes, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "\n%d %d", at.File, at.Stream)
	return errors.Join(err, f.Sync(), f.Close())
}

// lastPosition is nil if none has been noted. The first release noted only the offset in the file.
func lastPosition(notes string) (last *transfer.Position) {
	text, _ := os.ReadFile(notes) // there is none before the first try
	for line := range strings.Lines(string(text)) {
		var at transfer.Position
		if n, _ := fmt.Sscan(line, &at.File, &at.Stream); n > 0 {
			last = &at
		}
	}
	return last
}
