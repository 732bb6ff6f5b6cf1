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
	// FirstRelease says that a mom of the first release may have made a try. It left no claim, and a Begun only for a rerun.
	FirstRelease bool
	// Note is called with each new Begun before anything is written, to keep it for a try after a crash.
	Note func(Position)
	// Repeated is set to the bytes that are written again because it cannot be told whose they are in the file.
	Repeated int64
}

// Position is an offset in a stream, and that of the same byte in the file.
type Position struct{ File, Stream int64 }

func (d *Delivery) begin(at Position) {
	d.Begun = &at
	d.Note(at)
}

// Look describes the file that a stream would go to. Any later change to the file alters the mark.
func (p *Peer) Look(o Output) (Found, error) {
	r, err := p.ask(request{Look: &o})
	if r.Found == nil {
		return Found{}, err
	}
	return *r.Found, err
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
	} else if at.Stream, err = p.resumeAt(d, r); err != nil {
		return "", err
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
	done, err := p.reply()
	if !done.Claimed {
		return r.path(), err
	}
	if err == nil {
		d.begin(Position{File: at.File + last.Append, Stream: d.Content.Size()})
	}
	if err := link.Send(p.conn, step{}); err != nil {
		return "", err
	}
	if _, err := p.reply(); err != nil {
		return "", err
	}
	return r.path(), err
}

// resumeAt is how much of the content earlier tries are known to have left in the held file.
func (p *Peer) resumeAt(d *Delivery, held reply) (int64, error) {
	var begun Position
	switch {
	case d.Begun != nil && d.Begun.File <= held.Found.Size:
		begun = *d.Begun
	case d.Begun != nil || !d.FirstRelease:
		return 0, nil
	}
	alike, err := p.arrived(d.Content, begun, held.Found.Size, held.Found.Size)
	if err != nil || alike == begun.Stream {
		return alike, err
	}
	endsFile := begun.File+alike-begun.Stream == held.Found.Size
	if d.Begun == nil && !endsFile && alike < d.Content.Size() { // lines that merely begin alike are another's
		return 0, nil
	}
	known := begun.Stream
	switch {
	case d.isOwn(held.path()):
		known = alike
	case held.Claim != nil && held.Claim.From == begun.File:
		known, err = p.arrived(d.Content, begun, held.Claim.To, held.Found.Size)
	case d.FirstRelease && endsFile && endsWithinLine(d.Content, alike): // no finished delivery leaves that
		known = alike
	}
	d.Repeated = max(d.Repeated, alike-known)
	return known, err
}

// endsWithinLine reports whether the first n bytes stop short of a line's end, and of the content's.
func endsWithinLine(content *io.SectionReader, n int64) bool {
	last := make([]byte, 1)
	_, err := content.ReadAt(last, n-1)
	return err == nil && last[0] != '\n' && n < content.Size()
}

// arrived is how far the content is the same as the held file, which has that size and is read up to end.
// If other text follows that, only whole lines count.
func (p *Peer) arrived(content *io.SectionReader, at Position, end, size int64) (int64, error) {
	lineStart := at.Stream
	ours := make([]byte, piece)
	for at.Stream < content.Size() {
		if at.File >= end && end == size {
			return at.Stream, nil
		}
		if at.File >= end {
			return lineStart, nil
		}
		if err := link.Send(p.conn, step{Read: &at.File}); err != nil {
			return 0, err
		}
		r, err := p.reply()
		if err != nil || len(r.Data) == 0 {
			return at.Stream, err
		}
		n, err := content.ReadAt(ours[:min(int64(len(r.Data)), piece, end-at.File)], at.Stream)
		if n == 0 {
			return 0, err
		}
		same := 0
		for same < n && ours[same] == r.Data[same] {
			same++
		}
		if newline := bytes.LastIndexByte(ours[:same], '\n'); newline >= 0 {
			lineStart = at.Stream + int64(newline) + 1
		}
		if same < n {
			return lineStart, nil
		}
		at.File += int64(n)
		at.Stream += int64(n)
	}
	return content.Size(), nil
}
