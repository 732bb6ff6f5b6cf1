package mom

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const lookEvery = 100 * time.Millisecond

// tail is qcat's reading of one of a job's streams.
type tail struct {
	api.OutputQuery
	order *runfolder.Order
	// delivered is set when the run folder is gone.
	delivered bool
	// usecp is the rules by which this node delivered, if it did.
	usecp []spec.Usecp
	file  *os.File
}

func (m *mom) outputStream(open link.Open) (func(*link.Conn), *api.Error) {
	t := &tail{OutputQuery: *open.Output, delivered: open.Delivered != nil}
	var refusal *api.Error
	if t.delivered {
		t.order, refusal = m.pastOrder(*open.Delivered)
		if open.Delivered.Job.Attempt.Parts[0].Node == m.Name {
			t.usecp = m.settings().Usecp
		}
	} else {
		t.order, refusal = m.orderOnDisk(open.Key)
	}
	return func(c *link.Conn) {
		last := api.OutputPiece{End: true}
		if err := t.send(c); err != nil {
			last.Failure = err.Error()
		}
		t.file.Close()
		_ = link.Send(c, last) // the reader may have gone
	}, refusal
}

// orderOnDisk looks in the run folder, then where that is kept once the attempt is over.
func (m *mom) orderOnDisk(key link.Key) (*runfolder.Order, *api.Error) {
	m.mu.Lock()
	folder, kept := m.folder(runsDir, key), m.folder(keptDir, key)
	m.mu.Unlock()
	m.begun(key)
	for _, f := range []runfolder.Folder{folder, kept} {
		if o, err := f.Order(); err == nil {
			return o, nil
		}
	}
	// If the output has just been delivered, the server knows by the next call.
	return nil, api.Errorf(api.Busy, "%s does not have the job's output", m.Name)
}

// pastOrder is as much of an order as it takes to work out the job's paths.
func (m *mom) pastOrder(s link.Start) (*runfolder.Order, *api.Error) {
	user, err := m.identify(link.Owner{User: s.Job.Owner, Group: s.Job.Group})
	if err != nil {
		return nil, api.Errorf(api.BadUser, "%v", err)
	}
	config := m.settings()
	return &runfolder.Order{Start: s, User: user, Server: config.Server, Site: config.Mom}, nil
}

func (t *tail) send(c *link.Conn) error {
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, c)
		close(gone)
	}()
	for buffer := make([]byte, 48<<10); ; {
		live := !t.delivered && t.order.Folder.Live() // asked first, so that the last read follows the last write
		n, err := t.read(buffer)
		switch {
		case n > 0:
			if err := link.Send(c, api.OutputPiece{Attempt: t.order.Job.Attempt.Number, Data: buffer[:n]}); err != nil {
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

func (t *tail) read(buffer []byte) (n int, err error) {
	if t.file == nil {
		if t.file, err = t.open(); err != nil {
			return 0, err
		}
	}
	n, err = t.file.ReadAt(buffer, t.Offset)
	t.Offset += int64(n)
	return n, err
}

func (t *tail) open() (f *os.File, err error) {
	o, stream := t.order, runfolder.Stdout
	if t.Stderr {
		stream = runfolder.Stderr
	}
	stream = o.Joined(stream)
	direct := o.Direct(stream)
	if direct == os.DevNull {
		return nil, errors.New("the job's " + stream + " is discarded")
	} else if direct == "" && !t.delivered {
		f, _, err = transfer.OpenRegular(o.Folder.File(stream))
		return f, err
	}
	err = o.User.Do(func() error {
		f, _, err = transfer.OpenRegular(cmp.Or(direct, t.destination(stream)))
		return err
	})
	return f, err
}

func (t *tail) destination(stream string) string {
	path, suffix := t.order.Destination(t.order.Path(stream))
	if local, ok := mapped(t.usecp, path); ok {
		path.Path = local
	}
	return transfer.Output{Path: []byte(path.Path), Suffix: suffix, Name: t.order.DefaultName(stream)}.File()
}
