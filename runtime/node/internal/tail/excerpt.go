package tail

import (
	"errors"
	"io"
	"io/fs"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// ServeExcerpt sends one stretch of the output. Its cost does not grow with the output.
func (t *Reader) ServeExcerpt(c *link.Conn, q link.ExcerptQuery) {
	e, err := t.excerpt(q)
	e.Attempt = t.Order.Job.Attempt.Number
	e.End = true
	missing := errors.Is(err, fs.ErrNotExist) && !t.Delivered && !t.Kept
	switch {
	case missing && t.Order.Folder.Live(): // a job that is starting has no file yet
		e.Size = new(int64)
	case missing: // the run has just ended and its file has moved, so the caller must ask again
		return
	case err != nil:
		e.Failure = err.Error()
	}
	_ = link.Send(c, e) // the caller may have gone
}

func (t *Reader) excerpt(q link.ExcerptQuery) (e link.Excerpt, err error) {
	file, err := t.open()
	if err != nil {
		return e, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return e, err
	}
	size := info.Size()
	e.Size = &size
	e.Offset = min(t.Offset, size)
	if q.Last {
		e.Offset = max(0, size-q.Length)
	}
	e.Data, err = io.ReadAll(io.NewSectionReader(file, e.Offset, min(q.Length, size-e.Offset)))
	return e, err
}
