package transfer

import (
	"bytes"
	"errors"
	"io"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// Delivery is one stream on its way to its file, over as many tries as that takes.
type Delivery struct {
	Output
	Content *io.SectionReader
	// Outdated says whether the file is left from before the job, and so is replaced. Any other is added to.
	// It is nil for a rerun, whose file has the output of the earlier runs.
	Outdated func(Found) bool
	// Begun is where the last try began to write, or nil before the first.
	Begun *Position
	// MayHaveBegun, if set, says whether the file could be the work of a try that left no Begun.
	MayHaveBegun func(Found) bool
	// Note is called with each new Begun before anything is written, to keep it for a try after a crash.
	Note func(Position)
}

// Position is an offset in a stream, and that of the same byte in the file.
type Position struct{ File, Stream int64 }

func (d *Delivery) begin(at Position) {
	d.Begun = &at
	d.Note(at)
}

// Look describes the file that a stream would go to. Any later change to the file alters the mark.
// The path has no links in it.
func (p *Peer) Look(o Output) (found Found, path string, err error) {
	r, err := p.ask(request{Look: &o})
	if r.Found == nil {
		return Found{}, "", err
	}
	return *r.Found, r.path(), err
}

// Deliver writes what earlier tries have not, and returns the file that the stream went to.
func (p *Peer) Deliver(d *Delivery) (path string, err error) {
	r, err := p.ask(request{Hold: &d.Output})
	if r.Found == nil && errors.As(err, new(Refusal)) {
		return p.overwrite(d)
	}
	if err != nil {
		return "", err
	}
	var last step
	at := Position{File: r.Found.Size}
	if r.Found.Size > 0 && d.Outdated != nil && d.Outdated(*r.Found) {
		last.Replace, at.File = r.Found.Mark, 0
	} else if d.Begun != nil && d.Begun.File <= r.Found.Size {
		if at.Stream, err = p.arrived(d.Content, *d.Begun); err != nil {
			return "", err
		}
	} else if d.Begun == nil && d.MayHaveBegun != nil && d.MayHaveBegun(*r.Found) {
		same, err := p.arrived(d.Content, Position{})
		if err != nil {
			return "", err
		}
		if same == min(r.Found.Size, d.Content.Size()) { // lines that merely begin alike are another's
			at.Stream = same
		}
	}
	last.Append = d.Content.Size() - at.Stream
	if last.Append > 0 {
		d.begin(at)
	}
	if err := link.Send(p.conn, last); err != nil {
		return "", err
	}
	if _, err := io.CopyN(p.conn, io.NewSectionReader(d.Content, at.Stream, last.Append), last.Append); err != nil {
		return "", err
	}
	_, err = p.reply()
	return r.path(), err
}

// arrived is how much of the content an earlier try has left in the held file.
// If other text follows that, only whole lines count.
func (p *Peer) arrived(content *io.SectionReader, at Position) (int64, error) {
	lineStart := at.Stream
	ours := make([]byte, piece)
	for at.Stream < content.Size() {
		if err := link.Send(p.conn, step{Read: &at.File}); err != nil {
			return 0, err
		}
		r, err := p.reply()
		if err != nil || len(r.Data) == 0 {
			return at.Stream, err
		}
		n, err := content.ReadAt(ours[:min(len(r.Data), piece)], at.Stream)
		if n == 0 {
			return 0, err
		}
		same := 0
		for same < n && ours[same] == r.Data[same] {
			same++
		}
		if end := bytes.LastIndexByte(ours[:same], '\n'); end >= 0 {
			lineStart = at.Stream + int64(end) + 1
		}
		if same < n {
			return lineStart, nil
		}
		at.File += int64(n)
		at.Stream += int64(n)
	}
	return content.Size(), nil
}
