// Package tail reads a job's output for qcat, while the job runs or afterwards.
package tail

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/delivery"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const lookEvery = 100 * time.Millisecond

// Reader reads one of a job's streams.
type Reader struct {
	api.OutputQuery
	Order *runfolder.Order
	// Delivered is set when the run folder is gone.
	Delivered bool
	// Kept is set when the folder is that of a run whose output could not be delivered.
	Kept bool
	// Usecp is the rules by which this node delivered, if it did.
	Usecp []spec.Usecp

	file *os.File
}

// Serve sends the output in pieces, the last of which says whether that was all.
func (t *Reader) Serve(c *link.Conn) {
	last := api.OutputPiece{End: true}
	err := t.send(c)
	if errors.Is(err, fs.ErrNotExist) && !t.Delivered && !t.Kept {
		// The run has just ended and its file has moved. Without a last piece the caller asks again, and is sent there.
		return
	}
	if err != nil {
		last.Failure = err.Error()
	}
	t.file.Close()
	_ = link.Send(c, last) // the caller may have gone
}

func (t *Reader) send(c *link.Conn) error {
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, c)
		close(gone)
	}()
	for buffer := make([]byte, 48<<10); ; {
		live := !t.Delivered && t.Order.Folder.Live() // asked first, so that the last read follows the last write
		n, err := t.read(buffer)
		switch {
		case n > 0:
			if err := link.Send(c, api.OutputPiece{Attempt: t.Order.Job.Attempt.Number, Data: buffer[:n]}); err != nil {
				return err
			}
		case !errors.Is(err, io.EOF) && (!live || !errors.Is(err, fs.ErrNotExist)): // a job that is starting has no file yet
			return err
		case !live || !t.Follow:
			return nil
		default:
			select {
			case <-gone:
				return nil
			case <-time.After(lookEvery):
			}
		}
	}
}

func (t *Reader) read(buffer []byte) (n int, err error) {
	if t.file == nil {
		if t.file, err = t.open(); err != nil {
			return 0, err
		}
	}
	n, err = t.file.ReadAt(buffer, t.Offset)
	t.Offset += int64(n)
	return n, err
}

func (t *Reader) open() (f *os.File, err error) {
	o, stream := t.Order, runfolder.Stdout
	if t.Stderr {
		stream = runfolder.Stderr
	}
	stream = o.Joined(stream)
	direct := o.Direct(stream)
	if direct == os.DevNull {
		return nil, errors.New("the job's " + stream + " is discarded")
	} else if direct == "" && !t.Delivered {
		f, _, err = transfer.OpenRegular(o.Folder.File(stream))
		return f, err
	}
	err = o.User.Do(func() error {
		f, _, err = transfer.OpenRegular(cmp.Or(direct, t.destination(stream)))
		return err
	})
	return f, err
}

func (t *Reader) destination(stream string) string {
	path, suffix := t.Order.Destination(t.Order.Path(stream))
	if local, ok := delivery.MapPath(t.Usecp, path); ok {
		path.Path = local
	}
	return transfer.Output{Path: []byte(path.Path), Suffix: suffix, Name: t.Order.DefaultName(stream)}.File()
}
