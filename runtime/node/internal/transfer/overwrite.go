package transfer

import (
	"errors"
	"io"
	"os"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// This file is the first release's delivery, which cuts the file to a length and then adds the
// stream. It is used while a cluster is upgraded, when the mom at one end knows no other.

// overwrite is an Output whose bytes follow.
type overwrite struct {
	Output
	Size int64 `json:"size"`
	// Keep is how much of the file, which earlier runs wrote, stays in front.
	Keep int64 `json:"keep,omitempty"`
	// After is the file of the job's other stream, which is kept up to AfterEnd.
	After    []byte `json:"after,omitempty"`
	AfterEnd int64  `json:"afterEnd,omitempty"`
}

func (p *Peer) overwrite(d *Delivery) (path string, err error) {
	if d.Begun == nil {
		var earlier reply
		if d.Outdated == nil {
			if earlier, err = p.ask(request{Measure: &d.Output}); err != nil {
				return "", err
			}
		}
		d.begin(Position{File: earlier.Size})
	}
	o := overwrite{Output: d.Output, Size: d.Content.Size(), Keep: d.Begun.File, After: []byte(p.overwritten), AfterEnd: p.overwrittenEnd}
	if err := link.Send(p.conn, request{Overwrite: &o}); err != nil {
		return "", err
	}
	if _, err := io.CopyN(p.conn, io.NewSectionReader(d.Content, 0, o.Size), o.Size); err != nil {
		return "", err
	}
	r, err := p.reply()
	p.overwritten, p.overwrittenEnd = r.path(), o.Keep+o.Size
	return r.path(), err
}

// present is the size of the output's file, or 0 if there is none.
func (o Output) present() int64 {
	if info, err := os.Stat(o.File()); err == nil {
		return info.Size()
	}
	return 0
}

func (o overwrite) answer(c *link.Conn) error {
	content := &io.LimitedReader{R: c, N: o.Size}
	path := o.File()
	failed := o.write(path, content)
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	return link.Send(c, reply{Failure: failure(failed), Paths: [][]byte{[]byte(path)}})
}

func (o overwrite) write(path string, content io.Reader) error {
	keep := o.Keep
	if sameFile(path, string(o.After)) {
		keep = o.AfterEnd
	}
	f, err := openOutput(path, o.Mode)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() && info.Size() > keep {
		err = f.Truncate(keep)
	}
	if err == nil {
		err = appendSynced(f, f, content, o.Size)
	}
	return errors.Join(err, f.Close())
}

// sameFile sees through links and other spellings.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
